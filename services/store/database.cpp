#include "store/database.hpp"

#include <sqlite3.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace shoal::store {

void Rows::Resetter::operator()(sqlite3_stmt* statement) const {
  sqlite3_reset(statement);
  sqlite3_clear_bindings(statement);
}

bool Rows::next() { return database_->check(sqlite3_step(statement_.get())) == SQLITE_ROW; }

std::int64_t Rows::integer(int column) const { return sqlite3_column_int64(statement_.get(), column); }

std::string Rows::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  if (data == nullptr) return {};
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

void Rows::bind_integer(int index, std::int64_t value) {
  database_->check(sqlite3_bind_int64(statement_.get(), index, value));
}

void Rows::bind(int index, std::string_view bytes) {
  // A null pointer would bind NULL.
  const char* data = bytes.empty() ? "" : bytes.data();
  database_->check(sqlite3_bind_blob64(statement_.get(), index, data, bytes.size(), SQLITE_STATIC));
}

void Database::Closer::operator()(sqlite3* connection) const { sqlite3_close(connection); }

void Database::Closer::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Database::Database(std::string path) : path_(std::move(path)) {
  sqlite3* connection = nullptr;
  const int status =
      sqlite3_open_v2(path_.c_str(), &connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  check(status);
}

void Database::run_script(const std::string& sql) {
  check(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

int Database::check(int status) const {
  switch (status) {
    case SQLITE_OK:
    case SQLITE_ROW:
    case SQLITE_DONE:
      return status;
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
      throw_damaged(sqlite3_errmsg(connection_.get()));
    case SQLITE_FULL:
      fail(Fault::failed, "cannot write to the store {}: the disk is full; free some space", quote(path_));
    case SQLITE_IOERR:
      fail(Fault::failed, "cannot use the store {}: {}; check its disk and quota", quote(path_),
           sqlite3_errmsg(connection_.get()));
    default:
      fail(Fault::failed, "cannot use the store {}: {}", quote(path_), sqlite3_errmsg(connection_.get()));
  }
}

void Database::throw_damaged(std::string_view why) const {
  fail(Fault::failed,
       "the store {} is damaged: {}; restore its folder, or move state.sqlite* away to start with no jobs "
       "and no users",
       quote(path_), why);
}

sqlite3_stmt* Database::prepared(const char* sql) {
  auto& statement = statements_[sql];
  if (!statement) {
    sqlite3_stmt* made = nullptr;
    check(sqlite3_prepare_v3(connection_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &made, nullptr));
    statement.reset(made);
  }
  return statement.get();
}

void Database::roll_back() {
  // This fails harmlessly after the errors on which SQLite has rolled back by itself.
  sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
}

}  // namespace shoal::store
