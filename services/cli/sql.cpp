#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/late_check.hpp"
#include "cli/print.hpp"
#include "files/formats.hpp"
#include "job/file_keys.hpp"
#include "job/planner.hpp"
#include "job/preflight.hpp"
#include "operators/catalog.hpp"
#include "sql/preview.hpp"
#include "tables/schema.hpp"

namespace shoal::cli {
namespace {

job::JobInput* find_table(job::JobStage& stage, std::string_view name) {
  const auto found = std::ranges::find(stage.inputs, tables::folded(name),
                                       [](auto& input) { return tables::folded(input.table.name); });
  return found == stage.inputs.end() ? nullptr : &*found;
}

void add_table(job::JobStage& stage, const std::string& setting, files::Split split) {
  const auto [name, pattern] = split_assignment(setting, "a table; write --table NAME=PATH");
  job::JobInput* input = find_table(stage, name);
  if (input == nullptr)
    input = &stage.inputs.emplace_back(job::JobInput{files::Input{.split = split}, {}, {.name = name}});
  std::get<files::Input>(input->source).patterns.push_back(pattern);
}

/// Messages advise these two spellings, which are those of a job file.
std::string as_in_toml(const std::string& key, const std::string& value) {
  if (key == "delimiter" && value == "\\t") return "\t";
  return key == "quote" && value == R"("")" ? "" : value;
}

void set_table_option(job::JobStage& stage, const std::string& setting) {
  const auto [path, value] = split_assignment(setting, "an option; write --option TABLE.KEY=VALUE");
  const auto dot = path.find('.');
  job::JobInput* input = find_table(stage, path.substr(0, dot));
  if (input == nullptr || dot == std::string::npos)
    fail(Fault::invalid, "expected --option TABLE.KEY=VALUE, for a table that --table names, not {}",
         quote(setting));
  const std::string key = path.substr(dot + 1);
  auto& files = std::get<files::Input>(input->source);
  const std::vector<std::string> known{"delimiter", "quote",       "header",      "skip",
                                       "long_rows", "date_format", "decimal",     "encoding",
                                       "null",      "format",      "types.COLUMN"};
  constexpr int format_options = 5;  // They come first.
  const auto position = std::ranges::find(known, key) - known.begin();
  if (key.starts_with("types.")) {
    input->table.types[key.substr(key.find('.') + 1)] = value;
  } else if (key == "format") {
    files.format = value;
  } else if (position < std::ssize(known)) {
    (position < format_options ? files.options : input->table.values)[key] = as_in_toml(key, value);
  } else {
    fail(Fault::invalid, "a table has no option {}{}", quote(key), suggest(key, known));
  }
}

job::JobOutput file_output(const std::string& path, const std::optional<std::string>& format) {
  if (format == "table")
    fail(Fault::invalid, "--format table is for the terminal; a file takes csv, or json for JSON Lines");
  if (const auto extension = job::foreign_extension(path);
      !extension.empty() && (extension != ".parquet" || format)) {
    fail(Fault::invalid, "{} would be no {} file; {}", quote(path), extension,
         extension == ".parquet" ? "remove --format" : "end its name in .csv, .tsv, .jsonl or .parquet");
  }
  const auto* named = files::format_by_extension(path, built_in_formats());
  return {.target = {.kind = files::Output::Kind::file, .path = path},
          .format = format == "json" ? "jsonl" : format.value_or(named != nullptr ? named->first : "")};
}

void print_explanation(job::Plan plan, bool json) {
  sql::preview_queries(plan, true);
  std::string text;
  for (const auto& line : job::query_of(plan.stages[job::query_rounds + 1])->query.explanation)
    text += line + '\n';
  print(json ? query_explanation_json(text) : printable(text));
}

}  // namespace

void sql_command(Arguments& arguments) {
  job::Query query;
  std::vector<std::string> tables, options, parameters;
  std::optional<std::string> tasks, split, format, output, queue;
  bool json = false;
  bool explain = false;
  bool overwrite = false;
  arguments.operand("QUERY", query.text);
  arguments.repeated_option("--table", "NAME=PATH", tables, "A table's file, folder or pattern; may repeat");
  arguments.repeated_option("--option", "TABLE.KEY=VALUE", options,
                            "How to read a table, such as t.delimiter=';' or t.types.zip=VARCHAR");
  arguments.repeated_option("--set", "NAME=VALUE", parameters, "The value of the query's $NAME; may repeat");
  arguments.option("--tasks", "N", tasks, "Divide the query among this many tasks");
  arguments.option("--split", "SIZE", split, "Cut the tables' files into splits of this size");
  arguments.option("--format", "table|csv|json", format,
                   "By default a table on a terminal, and otherwise CSV");
  arguments.flag("--json", json, "The same as --format json");
  arguments.option("--output", "FILE", output,
                   "Write CSV, TSV, JSON Lines or Parquet there, as its name says");
  arguments.flag("--overwrite", overwrite, "Let the query replace that file");
  arguments.flag("--explain", explain, "Print how the query would be divided, and why");
  arguments.option("--queue", "QUEUE", queue, "The cluster's queue to run in");
  Runner runner(arguments);
  arguments.parse();

  if (json && format.value_or("json") != "json") fail(Fault::invalid, "choose one of --json and --format");
  if (json) format = "json";
  const std::vector<std::string> formats{"table", "csv", "json"};
  if (format && std::ranges::count(formats, *format) == 0)
    fail(Fault::invalid, "{} is not a format{}", quote(*format), suggest(*format, formats));
  if (!format && !output) format = ::isatty(STDOUT_FILENO) != 0 ? "table" : "csv";
  if (format == "json") query.result = job::Query::Result::jsonl;
  for (const auto& setting : parameters) {
    const auto [name, value] = split_assignment(setting, "a parameter; write --set NAME=VALUE");
    query.parameters[tables::folded(name)] = value;
  }
  job::JobStage stage{.name = "sql", .action = std::move(query)};
  if (tasks) stage.tasks = std::min<std::uint64_t>(parse_number(*tasks, "a number of tasks"), job::max_tasks);
  files::Split cut;
  if (split)
    cut = *split == "file" ? files::Split{files::Split::Rule::file}
                           : files::Split{files::Split::Rule::size, parse_size(*split)};
  if (stage.tasks == 0U || cut == files::Split{files::Split::Rule::size})
    fail(Fault::invalid, "--tasks and --split must be above 0");
  for (const auto& setting : tables) add_table(stage, setting, cut);
  for (const auto& setting : options) set_table_option(stage, setting);
  if (output) stage.output = file_output(*output, format);

  if (!explain) runner.start();
  const job::Job job{.name = "sql", .queue = queue.value_or(""), .stages = {std::move(stage)}};
  job::Plan plan = job::make_plan(job, operators::catalog(), overwrite);
  job::preflight(job, overwrite, runner.embedded() ? job::TaskAccount::callers : job::TaskAccount::unknown);
  try {
    if (explain) return print_explanation(std::move(plan), format == "json");
    const bool as_it_comes = output || format == "csv";
    run_checking_late(runner, std::move(plan),
                      as_it_comes        ? ResultFilter()
                      : format == "json" ? as_json_array()
                                         : as_aligned_table());
  } catch (const Error& error) {
    // The user has named no stage. A worker's name is of use only on a cluster, and not for DuckDB's
    // refusals.
    static const RE2 stage_named(R"(stage "sql[^"]*"(?: failed[^:]*)?: (([\w ]+ Error: )?(?s:.*)))");
    std::string cause, kind;
    if (!RE2::FullMatch(error.what(), stage_named, &cause, &kind)) throw;
    if (!runner.embedded() && (kind.empty() || error.fault() != Fault::invalid)) throw;
    throw Error(error.fault(), cause);
  }
}

}  // namespace shoal::cli
