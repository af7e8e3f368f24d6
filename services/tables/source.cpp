#include "tables/source.hpp"

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"
#include "files/file_list.hpp"
#include "files/formats.hpp"
#include "files/input_file.hpp"
#include "files/listing.hpp"
#include "files/names.hpp"
#include "files/pattern.hpp"
#include "records/framer.hpp"
#include "shoal/options.hpp"

namespace shoal::tables {
namespace {

std::string format_of_files(const files::Input& input) {
  std::string path;
  files::for_each_match(input.patterns.front(), [&](files::Match match) {
    path = std::move(match.path);
    return false;
  });
  if (input.format.empty() && input.views.empty() &&
      files::is_part_name(std::filesystem::path(path).filename().native()))
    fail(Fault::invalid,
         R"({} does not say what it holds; state its format, such as "csv", "parquet" or "lines")",
         quote(path));
  return files::choose_format(input, path, table_formats()).first;
}

}  // namespace

bool is_csv(std::string_view format) {
  return format == "csv" || format == "tsv" || format == job::Table::pairs;
}

Session::Session(Database& database, Options parameters, Surroundings& its_surroundings,
                 std::uint64_t room_bytes)
    : free_bytes_(room_bytes), connection(database, std::move(parameters)), surroundings(its_surroundings) {}

BlockTable& Session::add_block_table(Schema schema) {
  return *block_tables_.emplace_back(
      std::make_shared<BlockTable>(connection, std::move(schema), free_bytes_, scratch_opener()));
}

std::function<Fd()> Session::scratch_opener() const {
  return [&opener = surroundings] { return opener.open_scratch(); };
}

int Session::add_scratch() { return scratch_files_.emplace_back(surroundings.open_scratch()).get(); }

void Source::read_stage_records(Share share, Sink& sink) const {
  Framer framer;
  TaskIndex last = 0;
  session_.surroundings.read(block_input_, 0, share, [&](TaskIndex producer, const Block& block) {
    if (std::exchange(last, producer) != producer) framer.flush(sink);
    framer.feed(block.bytes, sink);
    return true;
  });
  framer.flush(sink);
}

void list_table(const Source::Setup& setup, const files::SplitGoal& goal, std::uint32_t cluster_cores) {
  const job::Table& table = setup.table;
  Settled& settled = setup.settled;
  if (table.from_stage()) {
    settled = {.format = table.input.format,
               .bytes = setup.session.surroundings.bytes(setup.block_input),
               .natural_tasks = setup.session.surroundings.producers(setup.block_input)};
  } else {
    const auto format = format_of_files(table.input);
    auto listing = files::list_input(table.input, goal, cluster_cores, table_formats());
    settled = {format, std::move(listing.bytes), listing.total_bytes, listing.tasks};
  }
  if (is_csv(settled.format)) return;
  const auto refuse = [&](std::string_view key) {
    fail(Fault::invalid, "the table {} is {}, which takes no {}", quote(table.name), settled.format,
         quote(key));
  };
  const bool is_json = settled.format == "jsonl";
  const bool takes_encoding = is_json || (settled.format == "lines" && !table.from_stage());
  for (const auto& [key, value] : table.values) {
    if (key != "encoding" || !takes_encoding) refuse(key);
  }
  if (!table.types.empty() && !is_json) refuse("types");
}

bool looks_like_parquet(const job::Table& table) try {
  if (!table.values.empty() || !table.types.empty() || format_of_files(table.input) != "parquet")
    return false;
  const auto listing = files::list_input(table.input, {}, 1, table_formats());
  const files::FileList list(listing.bytes);
  for (std::uint32_t i = 0; i < list.size(); ++i) {
    files::InputFile file(list[i].path, list[i].stamp);
    constexpr std::string_view mark = "PAR1";
    if (file.size() < mark.size() || file.peek(file.size() - mark.size()) != mark) return false;
  }
  return list.size() != 0;
} catch (const Error&) {
  return false;
}

std::unique_ptr<Source> make_source(const Source::Setup& setup) {
  const std::string& format = setup.settled.format;
  if (is_csv(format)) return make_csv_source(setup);
  if (format == "jsonl") return make_json_source(setup);
  if (format == "parquet" && !setup.table.from_stage()) return make_parquet_source(setup);
  if (format == job::Table::typed) return make_typed_source(setup);
  const bool is_viewed = !setup.table.input.views.empty() || (format == "npy" && !setup.table.from_stage());
  if (format == "fixed" || is_viewed || (format == "lines" && setup.table.input.records.fixed()))
    return make_record_source(setup);
  if (format == "lines") return make_line_source(setup);
  fail(Fault::invalid,
       R"(the table {} cannot be read as {}; state format = "csv", "tsv", "jsonl" or "lines")",
       quote(setup.table.name), quote(format));
}

const FormatRegistry& table_formats() {
  static const FormatRegistry formats = [] {
    FormatRegistry all = built_in_formats();
    // The listing would refuse wide characters. It need not look into text, which `TextFiles` does.
    for (auto& [name, format] : all) {
      if (format.text) format.make = [](const Options&, RecordFormat) { return std::make_unique<Format>(); };
    }
    all["parquet"] = {.kind = FormatDefinition::Kind::divisible,
                      .extensions = {".parquet"},
                      .make = [](const Options& options, RecordFormat) {
                        files::allow_options(options, {});
                        return std::make_unique<Format>();
                      }};
    return all;
  }();
  return formats;
}

files::Input input_of(const job::Table& table, const std::string& format) {
  files::Input input = table.input;
  input.format = format;
  if (format == job::Table::pairs) {
    input.format = "tsv";
    input.options = {{"header", "false"}, {"quote", ""}};
  } else if (is_csv(format)) {
    input.options.try_emplace("skip", "titles");
    input.options["null_rows"] = table.from_stage() ? "all" : "inner";
  }
  return input;
}

files::Input input_of(const Source::Setup& setup) {
  auto input = input_of(setup.table, setup.settled.format);
  // A stage's output is never cut. A task's own LIMIT may stop it before a row that it would have to refuse.
  if (is_csv(setup.settled.format) && (setup.table.from_stage() || setup.per_partition))
    input.options["long_rows"] = "true";
  return input;
}

std::string option_of(const Options& options, std::string_view name) {
  return std::string(text_option(options, name).value_or(""));
}

std::vector<std::string> stated_types(Connection& connection, const job::Table& table,
                                      const Schema& columns) {
  const auto spelt = [&](const std::string& column) {
    const std::string& type = table.types.at(column);
    try {
      // As a value, it cannot be taken for more SQL.
      return connection
          .describe(fmt::format("FROM read_csv('/dev/null', auto_detect = false, columns = {{'c': {}}})",
                                sql_text(type)))[0]
          .type;
    } catch (const Error&) {
      fail(Fault::invalid,
           R"x("types" gives {} for {} of the table {}, which is no SQL type; state one such as "VARCHAR", )x"
           R"x("BIGINT", "DOUBLE", "DECIMAL(12,2)" or "DATE")x",
           quote(type), quote(column), quote(table.name));
    }
  };
  const auto names = names_of(columns);
  std::vector<std::string> types(columns.size(), table.types.contains("*") ? spelt("*") : "");
  for (const auto& [name, type] : table.types) {
    if (name == "*") continue;
    const auto found = std::ranges::find(names, folded(name), folded);
    if (found == names.end()) {
      fail(Fault::invalid, R"("types" names {}, which is no column of the table {}{})", quote(name),
           quote(table.name), suggest(name, names));
    }
    types[found - names.begin()] = spelt(name);
  }
  return types;
}

std::string survives_cast(const std::string& value, const std::string& own_type,
                          const std::string& other_type) {
  return fmt::format("(TRY_CAST(TRY_CAST({0} AS {1}) AS {2}) IS NOT DISTINCT FROM {0})", value, other_type,
                     own_type);
}

std::string sql_path(std::string_view path) {
  std::string pattern = path.starts_with('/') ? "" : "./";
  for (const char byte : path) {
    pattern += std::string_view("*?[").find(byte) == std::string_view::npos ? std::string(1, byte)
                                                                            : fmt::format("[{}]", byte);
  }
  return sql_text(pattern);
}

}  // namespace shoal::tables
