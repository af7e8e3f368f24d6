#pragma once

#include <functional>
#include <map>
#include <vector>

#include "base/system.hpp"
#include "shoal/operator.hpp"
#include "tables/duckdb.hpp"
#include "tables/schema.hpp"

namespace shoal::tables {

class FieldReaders;
class Scan;

/// An in-memory DuckDB with Shoal's functions. It serves one `Connection` after another.
class Database {
 public:
  struct Limits {
    std::uint32_t threads = 1;
    std::uint64_t memory_bytes = 0;
    std::string spill_folder;  ///< Empty for none.
  };

  /// What those functions refer to by number, while a connection lasts.
  struct Context {
    std::vector<std::shared_ptr<Scan>> scans;
    std::unique_ptr<FieldReaders> field_readers;
  };

  explicit Database(const Limits& limits);
  ~Database();

  /// Returns false if it cannot take them, as once it has spilled into another folder.
  [[nodiscard]] bool set_limits(const Limits& limits);
  /// Says whether the next queries go through long columns. Others would fill huge pages only in part.
  void expect_long_columns(bool expected) const;
  /// Says how wide the next queries' results are. Call it while there is no connection.
  void expect_result_columns(std::size_t count);

 private:
  friend class Connection;

  Limits limits_;
  bool expects_wide_results_ = false;
  std::unique_ptr<Context> context_;
  std::shared_ptr<std::remove_pointer_t<duckdb_database>> handle_;
  std::map<std::string, LogicalType> types_;
};

/// For DuckDB's message about a query that Shoal has written.
Error without_query_text(const Error& error);

/// Its temporary views go with it. Each method throws DuckDB's own message: as an `invalid` error if the
/// query is wrong, and otherwise as a `failed` one.
class Connection {
 public:
  /// `parameters` are bound, as text, wherever a query has `$name`.
  explicit Connection(Database& database, Options parameters = {});
  ~Connection();
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  /// Throws unless the text parses.
  void check_syntax(const std::string& sql) const;
  void run(const std::string& sql);

  /// The rows of a query whose columns are all text. NULL is empty.
  std::vector<std::vector<std::string>> ask(const std::string& sql);

  /// Gives `take` the result as it is computed, in flat chunks, until it returns false.
  void stream(const std::string& sql, const std::function<bool(duckdb_data_chunk, std::size_t rows)>& take);

  Schema describe(const std::string& sql);
  const LogicalType& type_named(const std::string& type);
  void create_view(const std::string& name, const std::string& sql);

  [[nodiscard]] Database::Context& context() const { return *database_.context_; }

 private:
  friend class Database;

  [[nodiscard]] std::shared_ptr<std::remove_pointer_t<duckdb_prepared_statement>> prepare(
      const std::string& sql) const;
  [[nodiscard]] std::shared_ptr<duckdb_result> execute(const std::string& sql, bool streaming) const;

  Database& database_;
  Options parameters_;
  duckdb_connection handle_ = nullptr;
};

}  // namespace shoal::tables
