#pragma once

#include "tables/database.hpp"

/// SQL that reads Parquet files, each given as its `sql_path`.
namespace shoal::tables {

bool have_one_schema(Connection& connection, const std::vector<std::string>& paths);

/// A table function with the columns of all the files, by name. Unless they are known to be `alike`, DuckDB
/// opens them all each time that it binds the function.
std::string read_parquet(const std::vector<std::string>& paths, bool alike = false);

/// A query for the files' rows with a table's columns, which a file may lack or have another type for. A
/// value that the table's type would change fails it, with the file's name. For one file, a `WHERE` may
/// follow.
std::string read_parquet_as(Connection& connection, const std::vector<std::string>& paths,
                            const Schema& columns);

}  // namespace shoal::tables
