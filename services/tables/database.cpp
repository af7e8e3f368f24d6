#include "tables/database.hpp"

#include <algorithm>
#include <future>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "tables/field_readers.hpp"
#include "tables/huge_pages.hpp"
#include "tables/scan.hpp"

namespace shoal::tables {
namespace {

std::vector<std::pair<std::string_view, std::string>> settings_for(const Database::Limits& limits) {
  return {{"threads", std::to_string(limits.threads)},
          {"memory_limit", fmt::format("{}B", limits.memory_bytes)},
          {"temp_directory", limits.spill_folder}};
}

/// A query cannot follow DuckDB's advice about a setting.
[[noreturn]] void throw_from_duckdb(Fault fault, std::string_view message) {
  const auto advice = message.find(R"(. Use "SET max_expression_depth)");
  if (advice == std::string_view::npos) throw Error(fault, std::string(message));
  fail(fault, "{}; nest the query less deeply, or split it into stages", message.substr(0, advice));
}

void check_result(duckdb_result* result) {
  const char* message = DUCKDB(result_error)(result);
  if (message == nullptr) return;
  const auto type = DUCKDB(result_error_type)(result);
  const bool is_wrong =
      type == DUCKDB_ERROR_BINDER || type == DUCKDB_ERROR_PARSER || type == DUCKDB_ERROR_CATALOG;
  throw_from_duckdb(is_wrong ? Fault::invalid : Fault::failed, message);
}

void fetch_all(duckdb_result& result, const std::function<bool(duckdb_data_chunk, std::size_t)>& take) {
  while (auto* const next = DUCKDB(fetch_chunk)(result)) {
    const auto chunk = owned(next, DUCKDB(destroy_data_chunk));
    if (!take(next, DUCKDB(data_chunk_get_size)(next))) return;
  }
  check_result(&result);
}

}  // namespace

Error without_query_text(const Error& error) {
  const std::string_view message = error.what();
  return {error.fault(), std::string(message.substr(0, message.find("\n\nLINE ")))};
}

Database::Database(const Limits& limits) : limits_(limits), context_(std::make_unique<Context>()) {
  duckdb_config config = nullptr;
  DUCKDB(create_config)(&config);
  auto grammar = std::async(std::launch::async, build_duckdb_grammar);
  const auto config_owner = owned(config, DUCKDB(destroy_config));
  auto settings = settings_for(limits);
  // The kernel caches files already, and the next job may find other bytes under a name.
  settings.insert(settings.end(), {{"async_threads", "0"},
                                   {"autoinstall_known_extensions", "false"},
                                   {"autoload_known_extensions", "false"},
                                   {"enable_external_file_cache", "false"}});
  for (const auto& [name, value] : settings) DUCKDB(set_config)(config, name.data(), value.c_str());
  duckdb_database database = nullptr;
  char* problem = nullptr;
  if (DUCKDB(open_ext)(nullptr, &database, config, &problem) != DuckDBSuccess) {
    const std::unique_ptr<char, void (*)(void*)> owner(problem, DUCKDB(free));
    fail(Fault::failed, "cannot start DuckDB: {}", problem);
  }
  handle_ = owned(database, DUCKDB(close));
  grammar.get();
  // Any other type costs a query.
  types_ = {{"BIGINT", simple_type(DUCKDB_TYPE_BIGINT)},   {"DATE", simple_type(DUCKDB_TYPE_DATE)},
            {"DOUBLE", simple_type(DUCKDB_TYPE_DOUBLE)},   {"HUGEINT", simple_type(DUCKDB_TYPE_HUGEINT)},
            {"INTEGER", simple_type(DUCKDB_TYPE_INTEGER)}, {"VARCHAR", simple_type(DUCKDB_TYPE_VARCHAR)}};

  Connection connection(*this);
  // All workers must agree on it.
  connection.run("SET GLOBAL TimeZone = 'UTC'");
  register_scan_function(connection.handle_, *context_);
  register_field_readers(connection.handle_, *context_);
}

Database::~Database() = default;

void Database::expect_long_columns(bool expected) const {
  use_huge_pages(expected && limits_.memory_bytes >= limits_.threads * 512 * mib);
}

void Database::expect_result_columns(std::size_t count) {
  // This step takes time with the square of their number: 80 ms for 1,000.
  const bool wide = count > 200;
  if (wide == expects_wide_results_) return;
  Connection(*this).run(fmt::format("SET disabled_optimizers = '{}'", wide ? "projection_placement" : ""));
  expects_wide_results_ = wide;
}

bool Database::set_limits(const Limits& limits) {
  Connection connection(*this);
  try {
    const auto old = settings_for(std::exchange(limits_, limits));
    for (const auto& setting : settings_for(limits)) {
      if (std::ranges::count(old, setting) == 0)
        connection.run(fmt::format("SET GLOBAL {} = {}", setting.first, sql_text(setting.second)));
    }
  } catch (const Error&) {
    return false;
  }
  return true;
}

Connection::Connection(Database& database, Options parameters)
    : database_(database), parameters_(std::move(parameters)) {
  if (DUCKDB(connect)(database.handle_.get(), &handle_) != DuckDBSuccess)
    fail(Fault::failed, "cannot connect to DuckDB");
  context() = {.field_readers = std::make_unique<FieldReaders>()};
}

Connection::~Connection() {
  DUCKDB(disconnect)(&handle_);
  context().scans.clear();
}

std::shared_ptr<std::remove_pointer_t<duckdb_prepared_statement>> Connection::prepare(
    const std::string& sql) const {
  duckdb_prepared_statement statement = nullptr;
  const auto state = DUCKDB(prepare)(handle_, sql.c_str(), &statement);
  auto owner = owned(statement, DUCKDB(destroy_prepare));
  if (state != DuckDBSuccess) throw_from_duckdb(Fault::invalid, DUCKDB(prepare_error)(statement));
  for (idx_t index = 1; index <= DUCKDB(nparams)(statement); ++index) {
    const std::unique_ptr<const char, void (*)(const char*)> name(
        DUCKDB(parameter_name)(statement, index),
        [](const char* text) { DUCKDB(free)(const_cast<char*>(text)); });
    const auto value = parameters_.find(folded(name.get()));
    if (value == parameters_.end()) {
      fail(Fault::invalid, "the query uses the parameter {}, which has no value", quote(name.get()));
    }
    if (DUCKDB(bind_varchar)(statement, index, value->second.c_str()) != DuckDBSuccess)
      fail(Fault::invalid, "the parameter {} is not UTF-8 text", quote(name.get()));
  }
  return owner;
}

std::shared_ptr<duckdb_result> Connection::execute(const std::string& sql, bool streaming) const {
  // A prepared statement that reads files is bound twice.
  const auto statement = streaming || sql.find('$') != std::string::npos ? prepare(sql) : nullptr;
  const std::shared_ptr<duckdb_result> result(new duckdb_result{}, [statement](duckdb_result* old) {
    DUCKDB(destroy_result)(old);
    delete old;
  });
  if (statement) {
    (streaming ? DUCKDB(execute_prepared_streaming) : DUCKDB(execute_prepared))(statement.get(),
                                                                                result.get());
  } else {
    DUCKDB(query)(handle_, sql.c_str(), result.get());
  }
  check_result(result.get());
  return result;
}

void Connection::check_syntax(const std::string& sql) const {
  duckdb_extracted_statements statements = nullptr;
  DUCKDB(extract_statements)(handle_, sql.c_str(), &statements);
  const auto owner = owned(statements, DUCKDB(destroy_extracted));
  if (const char* message = DUCKDB(extract_statements_error)(statements))
    throw_from_duckdb(Fault::invalid, message);
}

void Connection::run(const std::string& sql) { static_cast<void>(execute(sql, false)); }

std::vector<std::vector<std::string>> Connection::ask(const std::string& sql) {
  std::vector<std::vector<std::string>> answer;
  fetch_all(*execute(sql, false), [&](duckdb_data_chunk chunk, std::size_t rows) {
    const auto first = answer.size();
    answer.resize(first + rows);
    for (std::size_t column = 0; column < DUCKDB(data_chunk_get_column_count)(chunk); ++column) {
      const Texts texts(chunk, column);
      for (std::size_t row = 0; row < rows; ++row)
        answer[first + row].emplace_back(texts.is_null(row) ? "" : text_of(texts[row]));
    }
    return true;
  });
  return answer;
}

void Connection::stream(const std::string& sql,
                        const std::function<bool(duckdb_data_chunk, std::size_t)>& take) {
  fetch_all(*execute(sql, true), take);
}

Schema Connection::describe(const std::string& sql) {
  Schema schema;
  try {
    for (auto& row : ask("DESCRIBE " + sql)) schema.push_back({std::move(row[0]), std::move(row[1])});
  } catch (const Error&) {
    static_cast<void>(execute(sql, true));  // Its message shows the query as it was written.
    throw;
  }
  return schema;
}

const LogicalType& Connection::type_named(const std::string& type) {
  auto& known = database_.types_;
  if (const auto found = known.find(type); found != known.end()) return found->second;
  const auto result = execute(fmt::format("SELECT NULL::{} WHERE false", type), false);
  return known[type] = own_type(DUCKDB(column_logical_type)(result.get(), 0));
}

void Connection::create_view(const std::string& name, const std::string& sql) {
  run(fmt::format("CREATE OR REPLACE TEMP VIEW {} AS {}", sql_name(name), sql));
}

}  // namespace shoal::tables
