#include "job/file_keys.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <climits>
#include <filesystem>
#include <map>

#include "base/text.hpp"
#include "base/units.hpp"
#include "files/formats.hpp"
#include "files/names.hpp"
#include "files/reach.hpp"
#include "job/view_keys.hpp"

namespace shoal::job {
namespace {

using Extensions = std::array<std::string_view, 4>;
constexpr Extensions foreign_packings{".bz2", ".xz", ".lz4", ".zip"};
constexpr Extensions foreign_formats{".parquet", ".npy", ".npz", ".xlsx"};

/// Whether a part of the path is such as `$HOME`, and nothing has that name.
bool names_variable(const std::filesystem::path& path) {
  std::filesystem::path prefix;
  for (const auto& part : path) {
    prefix /= part;
    const std::string& name = part.native();
    std::error_code ignored;
    if (name.starts_with('$') && std::isalpha(static_cast<unsigned char>(name[1])) != 0 &&
        !std::filesystem::exists(prefix, ignored)) {
      return true;
    }
  }
  return false;
}

/// Empty if not stated.
std::string read_format(const TomlValue& table, std::span<const std::string> own_formats = {}) {
  const TomlValue* value = table.find("format");
  if (value == nullptr) return {};
  if (value->text() == "parquet") return value->text();
  FormatRegistry known = built_in_formats();
  for (const std::string& name : own_formats) known[name];
  return value->parsed([&](std::string_view name) { return files::find_format(name, known).first; });
}

/// The format checks their values, once it is known.
Options read_format_options(const TomlValue& table, const Parameters& parameters, bool may_be_own) {
  Options options;
  if (const TomlValue* own = table.find("options")) {
    if (!may_be_own)
      own->where().refuse(R"("options" is only for a format of the stage's "program"; remove it)");
    for (const TomlValue& option : own->entries()) options.emplace(option.key(), parameters.expand(option));
  }
  for (const char* key : {"delimiter", "quote", "header", "skip", "long_rows"}) {
    if (const TomlValue* value = table.find(key)) options.emplace(key, parameters.expand(*value));
  }
  return options;
}

/// Views whose elements are known to have one size give records of that size.
RecordFormat records_of(const files::Views& views) {
  const auto bytes_of = [](const files::ViewSpec& spec) { return spec.etype ? spec.etype->bytes : 0U; };
  const std::uint32_t bytes = bytes_of(views.specs.front());
  const bool alike = std::ranges::count(views.specs, bytes, bytes_of) == std::ssize(views.specs);
  return alike ? RecordFormat{bytes, bytes} : RecordFormat{};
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

/// Such a file would hold plain records under a name that promises something else.
void refuse_foreign_name(const TomlValue& file, const std::string& path) {
  const auto extension = foreign_extension(path);
  if (extension.empty()) return;
  if (std::ranges::count(foreign_packings, extension) != 0) {
    file.where().refuse(
        R"(Shoal cannot pack {}; end it in .gz or .zst, or state format = "bytes" if the command packs it)",
        quote(path));
  }
  file.where().refuse(
      R"(records are written as they are, so {} would be no {} file; rename it, or state format = "bytes" )"
      "if the command writes that format",
      quote(path), extension);
}

bool read_header(const TomlValue& value, const Parameters& parameters) {
  const std::string text = parameters.expand(value);
  if (text != "true" && text != "false") value.refuse_as_not("true or false");
  return text == "true";
}

}  // namespace

std::string read_path(const TomlValue& value, const Parameters& parameters) {
  if (value.kind() != TomlValue::Kind::text) value.refuse_as_not("a path in quotes");
  std::string path = parameters.expand(value);
  if (path.empty()) value.where().refuse("{} is empty; give a path", quote(value.key()));
  if (path.size() >= PATH_MAX) value.refuse_as_not(fmt::format("a path of less than {} bytes", PATH_MAX));
  // As an output, each of these would quietly make a folder of that name.
  const std::string_view first = std::string_view(path).substr(0, path.find('/'));
  if (first == "~") {
    value.where().refuse("{} starts with ~, which only a shell expands; write the full path", quote(path));
  }
  if (names_variable(path)) {
    value.where().refuse(
        "{} holds a variable, which only a shell expands; write the full path, or use a "
        "parameter, as in ${{name}}",
        quote(path));
  }
  if (first.ends_with(':') && path.compare(first.size(), 2, "//") == 0) {
    value.where().refuse("{} is a URL; give a path on a file system that the workers share", quote(path));
  }
  return path;
}

files::Input read_file_input(const TomlValue& table, const Parameters& parameters,
                             std::span<const std::string> own_formats) {
  table.allow_keys({"files", "format", "split", "record_bytes", "key_bytes", "delimiter", "quote", "header",
                    "skip", "long_rows", "view", "views", "types", "date_format", "decimal", "encoding",
                    "null", "options"});
  files::Input input{.format = read_format(table, own_formats),
                     .options = read_format_options(table, parameters, !own_formats.empty()),
                     .views = read_input_views(table, parameters)};
  const TomlValue& patterns = table.at("files");
  for (const TomlValue& pattern : patterns.one_or_more())
    input.patterns.push_back(read_path(pattern, parameters));
  if (input.patterns.empty()) patterns.refuse_as_not("one or more paths");
  const bool own_records =
      std::ranges::count(own_formats, input.format) != 0 && table.find("record_bytes") != nullptr;
  input.records = read_records(table, input.format == "fixed" || own_records, parameters);
  if (!input.views.empty()) input.records = records_of(input.views);
  if (const TomlValue* split = table.find("split")) {
    if (input.views.one_a_task) split->where().refuse(R"("views" gives each task its share; remove "split")");
    input.split = read_split(*split, parameters);
  }
  return input;
}

std::string_view foreign_extension(const std::string& path) {
  for (const Extensions& extensions : {foreign_packings, foreign_formats}) {
    for (const std::string_view extension : extensions) {
      if (files::has_inner_extension(path, extension)) return extension;
    }
  }
  return {};
}

JobOutput read_output(const TomlValue& table, const Parameters& parameters, const JobStage& stage) {
  const bool from_command = std::holds_alternative<Command>(stage.action);
  if (table.kind() != TomlValue::Kind::table) table.refuse_as_not(R"({ dir = "PATH" } or { file = "PATH" })");
  table.allow_keys({"dir", "file", "format", "compression", "header", "view", "views"});
  const TomlValue* dir = table.find("dir");
  const TomlValue* file = table.find("file");
  if ((dir == nullptr) == (file == nullptr))
    table.where().refuse(R"(an output takes exactly one of "dir" and "file")");

  JobOutput output{.format = read_format(table), .where = table.where()};
  files::Output& target = output.target;
  target.kind = dir != nullptr ? files::Output::Kind::dir : files::Output::Kind::file;
  target.path = read_path(dir != nullptr ? *dir : *file, parameters);
  const bool parquet_by_query = stage.query() != nullptr &&
                                files::has_inner_extension(target.path, ".parquet") &&
                                (output.format.empty() || output.format == "parquet");
  if (file != nullptr && output.format != "bytes" && !parquet_by_query)
    refuse_foreign_name(*file, target.path);
  if (output.format == "parquet" && stage.query() == nullptr) {
    table.where().refuse(R"(only a stage with "sql" writes Parquet; add one, with sql = "FROM input")");
  }
  if (const TomlValue* compression = table.find("compression")) {
    target.compression = compression->parsed(files::parse_compression);
  } else if (output.format == "bytes") {
    // As for an input, the extension then means nothing, so a command's own gzip is not packed again.
    target.compression = files::Compression::none;
  }

  target.views = read_output_views(table, parameters);
  if (!target.views.empty()) {
    if (dir != nullptr) table.where().refuse(R"(views write one file; use "file" instead of "dir")");
    if (files::compression_of(target) != files::Compression::none) {
      table.where().refuse("a file that is written through views cannot be compressed");
    }
  } else if (file != nullptr) {
    const auto* named = files::format_by_extension(target.path, built_in_formats());
    if (output.format.empty() && named != nullptr) output.format = named->first;
  }
  if (const TomlValue* header = table.find("header")) {
    if (!from_command || file == nullptr || !target.views.empty()) {
      header->where().refuse(R"("header" is only for a command's "file" output without views; remove it)");
    }
    output.header = read_header(*header, parameters);
  }
  if (output.format == "npy") {
    table.where().refuse(R"(Shoal writes no .npy header; state format = "bytes" to write the bare records)");
  }
  return output;
}

void check_outputs_apart(const Job& job) {
  // Paths compare by their elements, so whatever lies inside a folder comes straight after it.
  std::multimap<std::filesystem::path, const JobStage*> writers;
  for (const JobStage& stage : job.stages) {
    if (stage.output) writers.emplace(files::place_of(stage.output->target.path), &stage);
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
