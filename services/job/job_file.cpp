#include "job/job_file.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <limits>

#include "base/text.hpp"
#include "job/file_keys.hpp"
#include "job/implied_queries.hpp"
#include "job/names.hpp"
#include "job/parameters.hpp"
#include "job/query_keys.hpp"
#include "job/resource_names.hpp"
#include "job/shell_line.hpp"
#include "job/toml.hpp"

namespace shoal::job {
namespace {

std::string read_name(const TomlValue& value) {
  const std::string& name = value.text();
  if (name.empty() || !fits_as_name(name))
    value.refuse_as_not(fmt::format("a name of 1 to {} bytes with no control characters", max_name_bytes));
  return name;
}

Exchange read_exchange(const TomlValue& value) {
  // In the order of the enumeration.
  const std::vector<std::string> names{"forward", "hash", "range", "broadcast", "gather", "rebalance"};
  const auto found = std::ranges::find(names, value.text());
  if (found == names.end()) {
    value.where().refuse("unknown exchange {}{}", quote(value.text()), suggest(value.text(), names));
  }
  return static_cast<Exchange>(found - names.begin());
}

std::vector<std::int32_t> read_ok_exit(const TomlValue& value) {
  std::vector<std::int32_t> statuses;
  for (const TomlValue& status : value.list())
    statuses.push_back(static_cast<std::int32_t>(status.integer(0, 255)));
  if (statuses.empty()) value.refuse_as_not("a list of exit statuses, such as [0, 1]");
  return statuses;
}

/// Refuses keys that would have no effect on this kind of stage.
void refuse_keys_of(std::string_view kind, const TomlValue& stage, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    if (const TomlValue* value = stage.find(key)) {
      value->where().refuse("\"{}\" is only for a stage with {}; remove it", key, kind);
    }
  }
}

/// Reads a job's `[[stage]]` tables. It learns all names first, since a stage may refer to a later one.
class StageReader {
 public:
  StageReader(std::span<const TomlValue> tables, const Parameters& parameters) : parameters_(parameters) {
    for (const TomlValue& table : tables) {
      table.allow_keys({"name",    "command", "operator",   "options", "input",         "inputs", "output",
                        "tasks",   "after",   "resources",  "profile", "labels",        "env",    "ok_exit",
                        "retries", "rerun",   "time_limit", "sql",     "per_partition", "gang",   "program"});
      const TomlValue& name = table.at("name");
      const auto [first, is_new] = indexes_.emplace(read_name(name), names_.size());
      if (!is_new) {
        name.where().refuse("there is already a stage named {}, on line {}; rename one", quote(name.text()),
                            tables[first->second].where().line);
      }
      names_.push_back(name.text());
    }
  }

  [[nodiscard]] JobStage read(const TomlValue& table) const {
    JobStage stage{.name = table.at("name").text(), .where = table.where()};
    read_action(table, stage);
    if (const TomlValue* program = table.find("program")) stage.program = read_program(*program, stage);
    read_inputs(table, stage);
    if (const TomlValue* output = table.find("output")) {
      stage.output = read_output(*output, parameters_, stage);
    }
    if (const TomlValue* tasks = table.find("tasks")) stage.tasks = parameters_.integer(*tasks, 1, max_tasks);
    if (const TomlValue* after = table.find("after")) {
      for (const TomlValue& name : after->one_or_more())
        stage.after.push_back(index_of(name, stage, "comes after"));
    }
    read_placement(table, stage);
    read_failure_rules(table, stage);
    return stage;
  }

 private:
  void read_action(const TomlValue& table, JobStage& stage) const {
    const auto has = [&](const char* key) { return table.find(key) != nullptr; };
    if (std::ranges::count_if(std::array{"command", "operator", "sql"}, has) != 1) {
      table.where().refuse(R"(stage {} must have exactly one of "command", "operator" and "sql")",
                           quote(stage.name));
    }
    if (!has("command")) refuse_keys_of("a command", table, {"env", "ok_exit"});
    if (!has("operator")) refuse_keys_of("an operator", table, {"options"});
    if (!has("sql")) refuse_keys_of("sql", table, {"per_partition"});
    if (has("sql")) refuse_keys_of("a command or an operator", table, {"gang", "program"});
    if (has("command")) {
      stage.action = read_command(table);
    } else if (has("operator")) {
      stage.action = read_operator(table);
    } else {
      stage.action = read_query(table, parameters_);
    }
  }

  [[nodiscard]] Command read_command(const TomlValue& table) const {
    Command command;
    if (const TomlValue* ok_exit = table.find("ok_exit")) command.ok_exit = read_ok_exit(*ok_exit);
    auto environment = read_environment(table);

    const TomlValue& value = table.at("command");
    if (value.kind() == TomlValue::Kind::text && !value.text().empty()) {
      // The line is code, so it is never substituted. 141 is SIGPIPE, as in `yes | head -1`.
      constexpr std::int32_t broken_pipe = 141;
      command.arguments = {"bash", "-o", "pipefail", "-c", value.text()};
      if (std::ranges::count(command.ok_exit, broken_pipe) == 0 && broken_pipe_is_harmless(value.text())) {
        command.ok_exit.push_back(broken_pipe);
      }
      const auto& variables = parameters_.values_for(value);
      environment.insert(variables.begin(), variables.end());
    } else if (value.kind() == TomlValue::Kind::list && !value.list().empty()) {
      for (const TomlValue& argument : value.list())
        command.arguments.push_back(parameters_.expand(argument));
      if (command.arguments.front().empty()) value.where().refuse("the program's name is empty; give one");
    } else {
      value.refuse_as_not("a shell line, or a list of a program and its arguments");
    }
    for (const auto& [name, text] : environment)
      command.environment.push_back(fmt::format("{}={}", name, text));
    return command;
  }

  [[nodiscard]] std::map<std::string, std::string> read_environment(const TomlValue& table) const {
    std::map<std::string, std::string> environment;
    const TomlValue* variables = table.find("env");
    if (variables == nullptr) return environment;
    for (const TomlValue& variable : variables->entries()) {
      if (variable.key().empty() || variable.key().find('=') != std::string::npos) {
        variable.where().refuse("{} is not the name of an environment variable; write NAME = \"value\"",
                                quote(variable.key()));
      }
      environment.emplace(variable.key(), parameters_.expand(variable));
    }
    return environment;
  }

  [[nodiscard]] JobOperator read_operator(const TomlValue& table) const {
    const TomlValue& name = table.at("operator");
    JobOperator use{.call = {.name = name.text()}, .where = name.where()};
    if (const TomlValue* options = table.find("options")) {
      for (const TomlValue& option : options->entries()) {
        use.call.options.emplace(option.key(), parameters_.expand(option));
        use.option_lines.emplace(option.key(), option.where());
      }
    }
    return use;
  }

  [[nodiscard]] JobProgram read_program(const TomlValue& value, const JobStage& stage) const {
    JobProgram program{std::filesystem::absolute(read_path(value, parameters_))};
    const auto* use = std::get_if<JobOperator>(&stage.action);
    const OperatorCall call = use != nullptr ? use->call : OperatorCall{};
    value.where().blame([&] { program.offers = programs::describe(program.path, call.name, call.options); });
    if (use == nullptr && program.offers.formats.empty())
      value.where().refuse(
          R"(a command can use only a program's formats, and this has none; remove "program")");
    return program;
  }

  void read_inputs(const TomlValue& table, JobStage& stage) const {
    const TomlValue* one = table.find("input");
    if (one != nullptr) stage.inputs.push_back(read_input(*one, stage));
    const TomlValue* several = table.find("inputs");
    if (several == nullptr) return;
    if (one != nullptr)
      several->where().refuse(R"(a stage takes "input" or "inputs", not both; move it here)");
    for (const TomlValue& input : several->entries()) stage.inputs.push_back(read_input(input, stage));
    if (std::ranges::count(stage.inputs, nullptr, &JobInput::upstream) > max_file_inputs) {
      several->where().refuse(R"(a stage may have {} inputs of files; join them, as in files = ["a", "b"])",
                              max_file_inputs);
    }
  }

  [[nodiscard]] JobInput read_input(const TomlValue& value, const JobStage& stage) const {
    auto source = read_source(value, stage);
    const auto* upstream = std::get_if<Upstream>(&source);
    const bool is_table = stage.query() != nullptr || (upstream != nullptr && !upstream->key.empty());
    return {std::move(source), value.where(), read_table_keys(value, parameters_, is_table)};
  }

  [[nodiscard]] decltype(JobInput::source) read_source(const TomlValue& value, const JobStage& stage) const {
    if (value.kind() == TomlValue::Kind::text) return Upstream{.stage = index_of(value, stage, "reads")};
    if (value.kind() != TomlValue::Kind::table) {
      value.refuse_as_not(R"(a stage's name, { from = "STAGE" } or { files = "PATH" })");
    }
    if (value.find("files") != nullptr)
      return read_file_input(value, parameters_, stage.program.offers.formats);

    value.allow_keys({"files", "from", "exchange", "sorted", "key", "format", "delimiter", "quote", "header",
                      "skip", "long_rows", "types", "date_format", "decimal", "encoding", "null"});
    Upstream upstream{.stage = index_of(value.at("from"), stage, "reads")};
    if (const TomlValue* exchange = value.find("exchange")) upstream.exchange = read_exchange(*exchange);
    if (const TomlValue* sorted = value.find("sorted")) upstream.sorted = sorted->boolean();
    if (const TomlValue* key = value.find("key")) {
      for (const TomlValue& column : key->one_or_more()) upstream.key.push_back(column.text());
      if (!upstream.sorted && upstream.exchange != Exchange::hash && upstream.exchange != Exchange::range)
        key->where().refuse(R"("key" is for a hash or range exchange, or for sorted = true; remove it)");
    }
    return upstream;
  }

  void read_placement(const TomlValue& table, JobStage& stage) const {
    if (const TomlValue* resources = table.find("resources")) {
      for (const TomlValue& resource : resources->entries()) {
        const std::string& name = resource.key();
        resource.where().blame([&] { refuse_misnamed_resource(name); });
        const Amount amount =
            parameters_.parsed(resource, [&](std::string_view text) { return parse_amount(name, text); });
        if (amount == 0 && name == "cpu") resource.refuse_as_not("more than 0");
        if (name == "memory" && amount < static_cast<Amount>(mib)) {
          resource.refuse_as_not(R"(at least 1 MiB, with a unit as in "4GiB")");
        }
        stage.resources.emplace(name, amount);
      }
    }
    if (const TomlValue* gang = table.find("gang")) stage.gang = gang->boolean();
    if (const TomlValue* profile = table.find("profile")) stage.profile = read_name(*profile);
    if (const TomlValue* labels = table.find("labels")) {
      for (const TomlValue& label : labels->entries())
        stage.labels.emplace(label.key(), parameters_.expand(label));
    }
  }

  void read_failure_rules(const TomlValue& table, JobStage& stage) const {
    if (const TomlValue* retries = table.find("retries"))
      stage.retries = parameters_.integer(*retries, 0, max_retries);
    if (const TomlValue* rerun = table.find("rerun")) stage.rerun = rerun->boolean();
    if (const TomlValue* limit = table.find("time_limit")) {
      stage.time_limit = parameters_.parsed(*limit, parse_duration);
      if (stage.time_limit == Duration::zero()) limit->refuse_as_not("longer than 0");
    }
  }

  [[nodiscard]] JobStageIndex index_of(const TomlValue& name, const JobStage& stage,
                                       std::string_view verb) const {
    const auto found = indexes_.find(name.text());
    if (found != indexes_.end()) return found->second;
    const bool looks_like_path = verb == "reads" && name.text().find_first_of("/.*") != std::string::npos;
    name.where().refuse("stage {} {} {}, which is not a stage{}", quote(stage.name), verb, quote(name.text()),
                        looks_like_path
                            ? fmt::format("; for files, write {{ files = {} }}", quote(name.text()))
                            : suggest(name.text(), names_));
  }

  const Parameters& parameters_;
  std::vector<std::string> names_;
  std::map<std::string, JobStageIndex> indexes_;
};

std::span<const TomlValue> stage_tables(const TomlValue& top) {
  const TomlValue* stages = top.find("stage");
  if (stages == nullptr || stages->one_or_more().empty())
    top.where().refuse("the job has no stages; add a [[stage]]");
  if (stages->kind() != TomlValue::Kind::list)
    stages->where().refuse("write each stage as [[stage]], with two brackets");
  const auto tables = stages->list();
  if (tables.size() > max_job_stages) {
    tables[max_job_stages].where().refuse("a job may have {} stages; use \"tasks\" for work that repeats",
                                          max_job_stages);
  }
  return tables;
}

}  // namespace

Job read_job(const std::string& path, std::span<const std::string> settings) {
  const TomlValue top = TomlValue::read(path, max_job_file_bytes);
  top.allow_keys({"name", "queue", "priority", "params", "stage"});

  Job job{.name = as_name(std::filesystem::path(path).stem().string())};
  if (const TomlValue* name = top.find("name")) job.name = read_name(*name);
  if (const TomlValue* queue = top.find("queue")) job.queue = read_name(*queue);
  const Parameters parameters(top.find("params"), settings);
  if (const TomlValue* priority = top.find("priority")) {
    using Limits = std::numeric_limits<std::int32_t>;
    job.priority = static_cast<std::int32_t>(parameters.integer(*priority, Limits::min(), Limits::max()));
  }

  const auto tables = stage_tables(top);
  const StageReader reader(tables, parameters);
  job.stages.reserve(tables.size());
  for (const TomlValue& table : tables) job.stages.push_back(reader.read(table));
  check_outputs_apart(job);
  add_implied_queries(job);
  return job;
}

}  // namespace shoal::job
