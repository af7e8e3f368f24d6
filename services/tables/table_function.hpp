#pragma once

#include "tables/database.hpp"

/// What Shoal's table functions share. Each takes one number, by which the database's context has its table.
namespace shoal::tables {

struct TableFunction {
  const char* name = nullptr;
  duckdb_table_function_bind_t bind = nullptr;
  duckdb_table_function_init_t start = nullptr;
  duckdb_table_function_t next = nullptr;
  duckdb_table_function_init_t start_thread = nullptr;
};

void register_table_function(duckdb_connection connection, Database::Context& context,
                             const TableFunction& callbacks);

std::size_t number_argument(duckdb_bind_info info);

/// The table's column for each vector of a chunk. A query that only counts asks for one that does not exist.
std::vector<idx_t> wanted_columns(duckdb_init_info info);

void allow_threads_for(duckdb_init_info info, std::uint64_t table_bytes);

template <class Data>
void delete_as(void* data) {
  delete static_cast<Data*>(data);
}

}  // namespace shoal::tables
