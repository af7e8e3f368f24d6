#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>

struct sqlite3;
struct sqlite3_stmt;

namespace shoal::store {

class Database;

/// A statement that is running. Its parameters must outlive it.
class Rows {
 public:
  Rows(Database& database, sqlite3_stmt* statement) : database_(&database), statement_(statement) {}

  /// Moves to the next row, if there is one.
  bool next();

  /// An integer or an id. SQLite's integers are signed, and all 64 bits survive the casts.
  template <class Number>
  [[nodiscard]] Number number(int column) const {
    return static_cast<Number>(integer(column));
  }
  [[nodiscard]] std::string bytes(int column) const;

 private:
  friend class Database;

  struct Resetter {
    void operator()(sqlite3_stmt* statement) const;
  };

  [[nodiscard]] std::int64_t integer(int column) const;

  void bind_integer(int index, std::int64_t value);
  void bind(int index, std::string_view bytes);

  template <class Number>
    requires std::integral<Number> || std::is_enum_v<Number>
  void bind(int index, Number value) {
    bind_integer(index, static_cast<std::int64_t>(value));
  }

  /// An absent value stays NULL.
  template <class Value>
  void bind(int index, const std::optional<Value>& value) {
    if (value) bind(index, *value);
  }

  Database* database_;
  std::unique_ptr<sqlite3_stmt, Resetter> statement_;
};

/// One SQLite connection, with its statements prepared once and its failures as `Error`s.
class Database {
 public:
  /// The file must exist; it may be empty.
  explicit Database(std::string path);

  /// `sql` is a literal: its address is the key to its prepared statement. Strings are bound as blobs.
  template <class... Values>
  [[nodiscard]] Rows query(const char* sql, const Values&... values) {
    Rows rows(*this, prepared(sql));
    [[maybe_unused]] int index = 0;
    (rows.bind(++index, values), ...);
    return rows;
  }

  template <class... Values>
  void run(const char* sql, const Values&... values) {
    query(sql, values...).next();
  }

  /// The first column of a query's only row.
  template <class Number>
  Number number(const char* sql) {
    auto rows = query(sql);
    if (!rows.next()) throw_damaged("a row is missing");
    return rows.number<Number>(0);
  }

  /// Runs statements that are needed once.
  void run_script(const std::string& sql);

  /// Commits what `body` did, or undoes it if anything throws.
  void transact(std::invocable auto&& body) {
    run("BEGIN IMMEDIATE");
    try {
      body();
      run("COMMIT");
    } catch (...) {
      roll_back();
      throw;
    }
  }

  /// Throws unless the status is one of success.
  int check(int status) const;
  [[noreturn]] void throw_damaged(std::string_view why) const;

 private:
  struct Closer {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  sqlite3_stmt* prepared(const char* sql);
  void roll_back();

  std::string path_;
  std::unique_ptr<sqlite3, Closer> connection_;
  std::unordered_map<const char*, std::unique_ptr<sqlite3_stmt, Closer>> statements_;
};

}  // namespace shoal::store
