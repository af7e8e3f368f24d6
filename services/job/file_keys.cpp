#include "job/file_keys.hpp"

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/text.hpp"
#include "base/units.hpp"
#include "job/unsupported.hpp"

namespace shoal::job {
namespace {

std::string read_path(const TomlValue& value, const Parameters& parameters) {
  if (value.kind() != TomlValue::Kind::text) value.refuse_as_not("a path in quotes");
  std::string path = parameters.expand(value);
  if (path.empty()) value.where().refuse("{} is empty; give a path", quote(value.key()));
  // As an output, either would quietly make a folder of that name.
  const std::string_view first = std::string_view(path).substr(0, path.find('/'));
  if (first == "~") {
    value.where().refuse("{} starts with ~, which only a shell expands; write the full path", quote(path));
  }
  if (first.ends_with(':') && path.compare(first.size(), 2, "//") == 0) {
    value.where().refuse("{} is a URL; give a path on a file system that the workers share", quote(path));
  }
  return path;
}

std::optional<files::Format> read_format(const TomlValue& table) {
  const TomlValue* value = table.find("format");
  if (value == nullptr) return {};
  const std::string& name = value->text();
  if (name == "csv" || name == "tsv" || name == "jsonl" || name == "parquet") {
    value->where().refuse("format {} is not supported by this version of Shoal; use lines, fixed or bytes",
                          quote(name));
  }
  return value->parsed(files::parse_format);
}

RecordFormat read_records(const TomlValue& table, bool fixed, const Parameters& parameters) {
  if (!fixed) {
    for (const char* key : {"record_bytes", "key_bytes"}) {
      if (const TomlValue* value = table.find(key)) {
        value->where().refuse(R"("{}" is only for fixed-size records; add format = "fixed")", key);
      }
    }
    return {};
  }
  const auto record_bytes = parameters.integer(table.at("record_bytes"), 1, max_record_bytes);
  const TomlValue* key = table.find("key_bytes");
  const auto key_bytes = key == nullptr ? record_bytes : parameters.integer(*key, 1, record_bytes);
  return {static_cast<std::uint32_t>(record_bytes), static_cast<std::uint32_t>(key_bytes)};
}

files::Split read_split(const TomlValue& value, const Parameters& parameters) {
  if (parameters.expand(value) == "file") return {.rule = files::Split::Rule::file};
  const std::uint64_t size_bytes = parameters.parsed(value, parse_size);
  if (size_bytes == 0) value.refuse_as_not("at least 1 byte, or \"file\"");
  return {.rule = files::Split::Rule::size, .size_bytes = size_bytes};
}

/// One spelling for each place, as far as this account can follow links.
std::filesystem::path place_of(const std::string& path) {
  const auto absolute = std::filesystem::absolute(path);
  std::error_code error;
  auto place = std::filesystem::weakly_canonical(absolute, error);
  if (error) place = absolute.lexically_normal();
  return place.has_filename() ? place : place.parent_path();
}

}  // namespace

files::Input read_file_input(const TomlValue& table, const Parameters& parameters) {
  refuse_unsupported(table, {"view", "views"});
  table.allow_keys({"files", "format", "split", "record_bytes", "key_bytes"});
  files::Input input{.format = read_format(table)};
  const TomlValue& patterns = table.at("files");
  for (const TomlValue& pattern : patterns.one_or_more())
    input.patterns.push_back(read_path(pattern, parameters));
  if (input.patterns.empty()) patterns.refuse_as_not("one or more paths");
  input.records = read_records(table, input.format == files::Format::fixed, parameters);
  if (const TomlValue* split = table.find("split")) input.split = read_split(*split, parameters);
  return input;
}

JobOutput read_output(const TomlValue& table, const Parameters& parameters) {
  if (table.kind() != TomlValue::Kind::table) table.refuse_as_not(R"({ dir = "PATH" } or { file = "PATH" })");
  refuse_unsupported(table, {"view", "views"});
  table.allow_keys({"dir", "file", "format", "compression"});
  const TomlValue* dir = table.find("dir");
  const TomlValue* file = table.find("file");
  if ((dir == nullptr) == (file == nullptr))
    table.where().refuse(R"(an output takes exactly one of "dir" and "file")");

  JobOutput output{.format = read_format(table), .where = table.where()};
  output.target.kind = dir != nullptr ? files::Output::Kind::dir : files::Output::Kind::file;
  output.target.path = read_path(dir != nullptr ? *dir : *file, parameters);
  if (const TomlValue* compression = table.find("compression")) {
    output.target.compression = compression->parsed(files::parse_compression);
  } else if (output.format == files::Format::bytes) {
    // As for an input, the extension then means nothing, so a command's own gzip is not packed again.
    output.target.compression = files::Compression::none;
  }
  return output;
}

void check_outputs_apart(const Job& job) {
  // Paths compare by their elements, so whatever lies inside a folder comes straight after it.
  std::multimap<std::filesystem::path, const JobStage*> writers;
  for (const JobStage& stage : job.stages) {
    if (stage.output) writers.emplace(place_of(stage.output->target.path), &stage);
  }
  const auto outer = std::ranges::adjacent_find(writers, [](const auto& first, const auto& second) {
    return std::ranges::mismatch(first.first, second.first).in1 == first.first.end();
  });
  if (outer == writers.end()) return;
  const auto inner = std::next(outer);
  const JobOutput& output = *inner->second->output;
  output.where.refuse("stage {} writes {}, which is {}the output of stage {}; give each a path of its own",
                      quote(inner->second->name), quote(output.target.path),
                      inner->first == outer->first ? "also " : "inside ", quote(outer->second->name));
}

}  // namespace shoal::job
