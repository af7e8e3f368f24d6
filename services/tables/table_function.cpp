#include "tables/table_function.hpp"

#include "base/error.hpp"
#include "base/units.hpp"

namespace shoal::tables {

void register_table_function(duckdb_connection connection, Database::Context& context,
                             const TableFunction& callbacks) {
  const auto owner = owned(DUCKDB(create_table_function)(), DUCKDB(destroy_table_function));
  auto* const function = owner.get();
  DUCKDB(table_function_set_name)(function, callbacks.name);
  DUCKDB(table_function_add_parameter)(function, simple_type(DUCKDB_TYPE_BIGINT).get());
  DUCKDB(table_function_set_extra_info)(function, &context, nullptr);
  DUCKDB(table_function_set_bind)(function, callbacks.bind);
  DUCKDB(table_function_set_init)(function, callbacks.start);
  if (callbacks.start_thread != nullptr)
    DUCKDB(table_function_set_local_init)(function, callbacks.start_thread);
  DUCKDB(table_function_set_function)(function, callbacks.next);
  DUCKDB(table_function_supports_projection_pushdown)(function, true);
  if (DUCKDB(register_table_function)(connection, function) != DuckDBSuccess)
    fail(Fault::failed, "DuckDB refuses Shoal's function {}", callbacks.name);
}

std::size_t number_argument(duckdb_bind_info info) {
  const auto argument = owned(DUCKDB(bind_get_parameter)(info, 0), DUCKDB(destroy_value));
  return static_cast<std::size_t>(DUCKDB(get_int64)(argument.get()));
}

std::vector<idx_t> wanted_columns(duckdb_init_info info) {
  std::vector<idx_t> columns(DUCKDB(init_get_column_count)(info));
  for (idx_t i = 0; i < columns.size(); ++i) columns[i] = DUCKDB(init_get_column_index)(info, i);
  return columns;
}

void allow_threads_for(duckdb_init_info info, std::uint64_t table_bytes) {
  // With less for each, more threads gain nothing, and only mix up the rows that an aggregate sees.
  constexpr std::uint64_t least_bytes_a_thread = 8 * mib;
  DUCKDB(init_set_max_threads)(info, 1 + table_bytes / least_bytes_a_thread);
}

}  // namespace shoal::tables
