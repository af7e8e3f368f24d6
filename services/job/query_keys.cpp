#include "job/query_keys.hpp"

#include "base/text.hpp"
#include "files/names.hpp"

namespace shoal::job {

Query read_query(const TomlValue& stage, const Parameters& parameters) {
  const TomlValue& text = stage.at("sql");
  Query query{.text = text.text()};
  for (const auto& [name, value] : parameters.values_for(text)) query.parameters.emplace(name, value);
  if (const TomlValue* value = stage.find("per_partition")) query.per_partition = value->boolean();
  return query;
}

Table read_table_keys(const TomlValue& input, const Parameters& parameters, bool is_table) {
  Table table{.name = input.key()};
  if (input.kind() != TomlValue::Kind::table) return table;
  const auto read = [&](std::initializer_list<const char*> keys, const auto& take) {
    for (const char* key : keys) {
      const TomlValue* value = input.find(key);
      if (value == nullptr) continue;
      if (!is_table)
        value->where().refuse(R"("{}" is only for an input of a stage with "sql"; remove it)", key);
      take(*value);
    }
  };
  read({"date_format", "decimal", "encoding", "null"},
       [&](const TomlValue& value) { table.values.emplace(value.key(), parameters.expand(value)); });
  read({"types"}, [&](const TomlValue& types) {
    for (const TomlValue& type : types.entries()) table.types.emplace(type.key(), type.text());
  });
  if (input.find("files") != nullptr) return table;
  read({"format"}, [&](const TomlValue& value) { table.input.format = value.text(); });
  read({"delimiter", "quote", "header", "skip", "long_rows"},
       [&](const TomlValue& value) { table.input.options.emplace(value.key(), parameters.expand(value)); });
  return table;
}

Query::Result result_for(const JobOutput& output) {
  const files::Output& target = output.target;
  if (!target.views.empty()) output.where.refuse("a query cannot write through a view");
  std::string format = output.format;
  if (format.empty() && target.kind == files::Output::Kind::file) {
    if (files::has_inner_extension(target.path, ".json")) {
      output.where.refuse(R"(a query writes JSON Lines; end {} in .jsonl, or state format = "jsonl")",
                          quote(target.path));
    }
    if (files::has_inner_extension(target.path, ".parquet")) format = "parquet";
  }
  if (format.empty() || format == "csv") return Query::Result::csv;
  if (format == "tsv") return Query::Result::tsv;
  if (format == "jsonl") return Query::Result::jsonl;
  if (format != "parquet") output.where.refuse("a query writes csv, tsv, jsonl or parquet, not {}", format);
  if (files::compression_of(target) != files::Compression::none)
    output.where.refuse("Parquet is compressed within the file; remove the compression");
  return Query::Result::parquet;
}

}  // namespace shoal::job
