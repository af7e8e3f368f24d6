#include "tables/parquet_files.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "tables/source.hpp"

namespace shoal::tables {
namespace {

/// Files that follow one another, and in which no name has two types. DuckDB can read them as one with no
/// cast.
struct ParquetRun {
  std::vector<std::string> paths;
  /// By column's name: its type, and a file that has it.
  std::map<std::string, std::pair<std::string, std::string>> columns;
};

/// For each file: its name, and its columns with their types.
std::vector<std::pair<std::string, Schema>> schemas_of(Connection& connection,
                                                       const std::vector<std::string>& paths) {
  std::vector<std::pair<std::string, Schema>> schemas;
  // Each file gives the tree of its fields, from the root down.
  std::size_t inner_fields = 0;
  for (auto& row : connection.ask(fmt::format("SELECT column_id::VARCHAR, file_name, name, duckdb_type, "
                                              "coalesce(num_children, 0)::VARCHAR FROM parquet_schema([{}])",
                                              listed(paths)))) {
    if (row[0] == "0") {
      schemas.push_back({row[1], {}});
      continue;
    }
    if (inner_fields == 0) {
      schemas.back().second.push_back({std::move(row[2]), std::move(row[3])});
    } else {
      --inner_fields;
    }
    inner_fields += std::stoul(row[4]);
  }
  return schemas;
}

std::vector<ParquetRun> runs_of(Connection& connection, const std::vector<std::string>& paths) {
  std::vector<ParquetRun> runs(1);
  const auto schemas = schemas_of(connection, paths);
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const auto& [file, schema] = schemas.at(i);
    const auto clashes = [&](const Column& column) {
      const auto found = runs.back().columns.find(folded(column.name));
      return found != runs.back().columns.end() && found->second.first != column.type;
    };
    if (std::ranges::any_of(schema, clashes)) runs.emplace_back();
    runs.back().paths.push_back(paths[i]);
    for (const auto& [name, type] : schema) runs.back().columns.try_emplace(folded(name), type, file);
  }
  return runs;
}

std::string exactly_as(const Column& wanted, const std::string& own_type, std::string_view file) {
  if (file.starts_with("./")) file.remove_prefix(2);
  const auto before =
      fmt::format("{} has the column {} as {}, and the value ", quote(file), quote(wanted.name), own_type);
  const auto after = fmt::format(
      " would not stay the same as {}, which other files make its type; give them one type, or read them as "
      "separate tables",
      wanted.type);
  const auto value = sql_name(wanted.name);
  return fmt::format("CASE WHEN {} THEN TRY_CAST({} AS {}) ELSE error({} || {}::VARCHAR || {}) END",
                     survives_cast(value, own_type, wanted.type), value, wanted.type, sql_text(before), value,
                     sql_text(after));
}

std::string select_as(Connection& connection, const ParquetRun& run, const Schema& columns) {
  const auto files = read_parquet(run.paths);
  const Schema own = connection.describe("FROM " + files);
  std::vector<std::string> values;
  for (const Column& column : columns) {
    const auto key = folded(column.name);
    const auto found = std::ranges::find(own, key, [](const Column& each) { return folded(each.name); });
    const auto holder = run.columns.find(key);
    const auto value = found == own.end() ? "NULL"
                       : found->type == column.type || holder == run.columns.end()
                           ? sql_name(column.name)
                           : exactly_as(column, found->type, holder->second.second);
    values.push_back(fmt::format("CAST({} AS {}) AS {}", value, column.type, sql_name(column.name)));
  }
  return fmt::format("SELECT {} FROM {}", listed(values), files);
}

}  // namespace

bool have_one_schema(Connection& connection, const std::vector<std::string>& paths) {
  if (paths.size() == 1) return true;
  const auto fields_that_some_lack = fmt::format(
      "SELECT 'field' FROM (SELECT * EXCLUDE (file_name) FROM parquet_schema([{}]) GROUP BY ALL "
      "HAVING count(*) <> {})",
      listed(paths), paths.size());
  return connection.ask(fields_that_some_lack).empty();
}

std::string read_parquet(const std::vector<std::string>& paths, bool alike) {
  return fmt::format("read_parquet([{}], hive_partitioning = false, union_by_name = {})", listed(paths),
                     paths.size() > 1 && !alike);
}

std::string read_parquet_as(Connection& connection, const std::vector<std::string>& paths,
                            const Schema& columns) {
  std::vector<std::string> queries;
  for (const ParquetRun& run : runs_of(connection, paths))
    queries.push_back(select_as(connection, run, columns));
  return fmt::to_string(fmt::join(queries, " UNION ALL "));
}

}  // namespace shoal::tables
