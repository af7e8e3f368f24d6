#pragma once

#include <exception>
#include <mutex>

#include "tables/database.hpp"

namespace shoal::tables {

/// Rows that Shoal gives DuckDB through the table function `shoal_scan(NUMBER)`, as often as a query asks.
/// It refers to nothing of its session, since DuckDB's threads may go on with a result that was left unread.
class Scan : public std::enable_shared_from_this<Scan> {
 public:
  /// The table's column for each vector of a chunk. A query that only counts asks for one past the table's.
  using Wanted = std::vector<idx_t>;
  /// Fills a chunk for one thread, and returns how many rows it has: 0 at the end.
  using Fill = std::function<std::size_t(duckdb_data_chunk)>;
  /// One run through the rows. It makes a `Fill` for each thread that takes part.
  using Pass = std::function<Fill()>;

  struct Size {
    double rows = 0;
    bool is_exact = false;
    /// How much there is for several threads to share. DuckDB still takes one where the order of the rows
    /// shows in the result.
    std::uint64_t shared_bytes = 0;
  };

  virtual ~Scan() = default;

  /// Throws what has made a query fail here, if anything.
  void throw_failure();

 protected:
  /// Returns a query for the rows, in order.
  std::string offer(Connection& connection, const Schema& columns, Size size);

 private:
  friend struct ScanFunction;

  [[nodiscard]] virtual Pass start(Wanted wanted) const = 0;

  std::vector<std::pair<std::string, LogicalType>> offered_columns_;
  Size size_;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
};

/// A query with these columns and no rows. DuckDB parses it far sooner than a list of NULLs.
std::string empty_table(Connection& connection, const Schema& columns);

void register_scan_function(duckdb_connection connection, Database::Context& context);

}  // namespace shoal::tables
