#include "job/logical.hpp"

#include <algorithm>
#include <iterator>

#include "base/text.hpp"
#include "job/contents.hpp"
#include "job/graph.hpp"
#include "job/query_keys.hpp"
#include "shoal/format.hpp"

namespace shoal::job {
namespace {

std::string in_words(RecordFormat format) {
  if (!format.fixed()) return "lines";
  return fmt::format("records of {} bytes with a key of {}", format.record_bytes, format.key_bytes);
}

RecordFormat output_format(const LogicalStage& stage) {
  return stage.query ? RecordFormat{} : stage.main.back().output;
}

/// The format of all of a stage's inputs.
RecordFormat input_format(const JobStage& stage, const std::vector<LogicalStage>& resolved) {
  std::optional<RecordFormat> common;
  for (const JobInput& input : stage.inputs) {
    const RecordFormat format = input.upstream() != nullptr ? output_format(resolved[input.upstream()->stage])
                                                            : std::get<files::Input>(input.source).records;
    if (common && format != *common) {
      input.where.refuse("stage {} mixes {} and {}; its inputs must have one record format",
                         quote(stage.name), in_words(*common), in_words(format));
    }
    common = format;
  }
  return common.value_or(RecordFormat{});
}

void check_operator_names(const JobOperator& use, const Catalog& catalog) {
  const std::string& name = use.call.name;
  if (const auto known = catalog.names(); std::ranges::count(known, name) == 0) {
    use.where.refuse("unknown operator {}{}", quote(name), suggest(name, known));
  }
  const auto known = catalog.option_names(name);
  for (const auto& [option, where] : use.option_lines) {
    if (std::ranges::count(known, option) != 0) continue;
    where.refuse("operator {} has no option {}{}", quote(name), quote(option),
                 known.empty() ? "; it takes none" : suggest(option, known));
  }
}

Expansion expand_operator(const JobStage& stage, const JobOperator& use, RecordFormat input,
                          const Catalog& catalog) {
  check_operator_names(use, catalog);
  Expansion expansion;
  try {
    expansion = catalog.expand(use.call, input);
  } catch (const Error& error) {
    const Location& where = use.option_lines.empty() ? use.where : use.option_lines.begin()->second;
    where.refuse("stage {}: {}", quote(stage.name), error.what());
  }
  if (expansion.input != Expansion::Input::refused && stage.inputs.empty()) {
    use.where.refuse(R"(operator {} needs an input; add input = "STAGE" or input = {{ files = "PATH" }})",
                     quote(use.call.name));
  }
  if (expansion.input == Expansion::Input::refused && !stage.inputs.empty()) {
    stage.inputs.front().where.refuse(
        R"(operator {} reads no input; remove it, or use "after" to wait for a stage)", quote(use.call.name));
  }
  for (const JobInput& each : stage.inputs) {
    if (expansion.input != Expansion::Input::elements || each.upstream() == nullptr) continue;
    each.where.refuse(
        R"(operator {} reads files, not a stage; write input = {{ files = "PATH", view = {{ … }} }})",
        quote(use.call.name));
  }
  return expansion;
}

Exchange stated_exchange(const JobInput& input) {
  return input.upstream() != nullptr ? input.upstream()->exchange : Exchange::forward;
}

/// The first input with this exchange, or null.
const JobInput* input_with(Exchange exchange, const JobStage& stage) {
  const auto found = std::ranges::find(stage.inputs, exchange, stated_exchange);
  return found == stage.inputs.end() ? nullptr : &*found;
}

/// Routes each input as the job file says.
void route_as_stated(LogicalStage& logical, RecordFormat records, const Catalog& catalog) {
  const JobStage& stage = *logical.stated;
  const JobInput* ranged = input_with(Exchange::range, stage);
  if (ranged != nullptr && input_with(Exchange::hash, stage) != nullptr) {
    ranged->where.refuse(
        "stage {} mixes hash and range, so equal keys would reach different tasks; use one for both",
        quote(stage.name));
  }
  bool sorted = false;
  for (const JobInput& input : stage.inputs) {
    const Exchange exchange = stated_exchange(input);
    Route route{.input = &input, .way = exchange};
    if (exchange == Exchange::hash || exchange == Exchange::range || exchange == Exchange::rebalance) {
      route.way = catalog.shuffle(exchange, records);
    } else if (exchange == Exchange::broadcast && std::holds_alternative<JobOperator>(stage.action)) {
      // An operator that saw each record once a task would give its answer as many times.
      route.way = Exchange::forward;
    }
    logical.routes.push_back(std::move(route));
    sorted = sorted || (input.upstream() != nullptr && input.upstream()->sorted);
  }
  if (sorted) {
    logical.main.insert(logical.main.begin(), link_of(catalog.sorter(records)));
    logical.holds_input = true;
  }
}

/// The stated number of tasks, or else the number of views that are given one to each task.
std::optional<std::uint32_t> stated_tasks(const LogicalStage& logical) {
  const JobStage& stage = *logical.stated;
  auto tasks = stage.tasks;
  const auto take = [&](const files::Views& views, const Location& where) {
    if (!views.one_a_task) return;
    if (tasks && *tasks != views.specs.size()) {
      where.refuse(R"("views" gives one view to each task, but lists {} for the {} tasks of stage {})",
                   views.specs.size(), *tasks, quote(stage.name));
    }
    tasks = views.specs.size();
  };
  for (const Route& route : logical.routes) {
    const auto* input = std::get_if<files::Input>(&route.input->source);
    if (input != nullptr && route.shuffle() == nullptr) take(input->views, route.input->where);
  }
  if (stage.output) take(stage.output->target.views, stage.output->where);
  return tasks;
}

std::optional<std::uint32_t> task_count(const LogicalStage& logical) {
  const JobStage& stage = *logical.stated;
  const auto tasks = stated_tasks(logical);
  if (const JobInput* gathered = input_with(Exchange::gather, stage)) {
    if (tasks > 1U) {
      gathered->where.refuse(
          "a gather brings all records to one task, but stage {} has {}; remove \"tasks\", or use rebalance",
          quote(stage.name), *tasks);
    }
    return 1;
  }
  if (tasks > max_partitions && std::ranges::any_of(logical.routes, &Route::shuffle)) {
    stage.where.refuse(
        "stage {} has {} tasks, but records can be exchanged among at most {}; lower \"tasks\"",
        quote(stage.name), *tasks, max_partitions);
  }
  const bool nothing_to_share =
      std::ranges::all_of(logical.routes, [](const Route& route) { return route.is(Exchange::broadcast); });
  return nothing_to_share ? tasks.value_or(1) : tasks;
}

/// Of all of a stage's inputs. `given` has those of the stages that it reads.
Contents input_contents(const Job& job, JobStageIndex index, const FileContents& files,
                        const std::vector<Contents>& given) {
  Contents all;
  for (const JobInput& input : job.stages[index].inputs) {
    const Upstream* upstream = input.upstream();
    Contents contents = upstream != nullptr ? given[upstream->stage] : files.of(index, input);
    const bool reordered =
        upstream != nullptr && (upstream->sorted || upstream->exchange != Exchange::forward);
    if (contents.printed && reordered) contents.forget_header();
    all.add(contents);
  }
  return all;
}

/// Turns `contents` from what the stage takes into what it gives.
LogicalStage resolve_stage(const JobStage& stage, RecordFormat input, Contents& contents,
                           const Catalog& catalog) {
  LogicalStage logical{.stated = &stage};
  std::optional<Shuffle> own_shuffle;
  if (const auto* use = std::get_if<JobOperator>(&stage.action)) {
    Expansion expansion = expand_operator(stage, *use, input, catalog);
    if (expansion.parses_numbers && contents.elements) {
      use->where.refuse(
          "stage {} would read a view's binary elements as decimal text; print them with a command such as "
          "`od -An -v -td4 -w4` first",
          quote(stage.name));
    }
    if (contents.hides_line_feeds && !expansion.main_for_rows.empty())
      expansion.main = expansion.main_for_rows;
    contents = contents_after_operator(std::move(contents), expansion);
    std::ranges::transform(expansion.partial, std::back_inserter(logical.partial), link_of);
    std::ranges::transform(expansion.main, std::back_inserter(logical.main), link_of);
    logical.holds_input = expansion.holds_input;
    own_shuffle = expansion.shuffle;
  } else {
    logical.main.push_back({.action = std::get<Command>(stage.action)});
    logical.feeds_command = true;
    contents = contents_after_command(contents);
  }

  if (own_shuffle) {
    // It replaces what the job file says, which could only cost time or change the answer.
    for (const JobInput& each : stage.inputs) logical.routes.push_back({&each, *own_shuffle});
  } else {
    route_as_stated(logical, input, catalog);
  }
  logical.tasks = task_count(logical);

  const RecordFormat output = logical.main.back().output;
  if (stage.output && output.fixed() && !stage.output->format.empty() &&
      built_in_formats().at(stage.output->format).text) {
    stage.output->where.refuse(R"(stage {} gives {}, which cannot be written as {}; state format = "fixed")",
                               quote(stage.name), in_words(output), stage.output->format);
  }
  if (stage.output) {
    check_row_format(stage, contents);
    logical.one_header = repeats_header(stage, contents);
  }
  return logical;
}

Table table_of(const JobInput& input, const Query& query, const std::vector<LogicalStage>& resolved,
               const std::vector<Contents>& given) {
  Table table = input.table;
  const Upstream* upstream = input.upstream();
  if (upstream == nullptr) {
    table.input = std::get<files::Input>(input.source);
    return table;
  }
  if (query.per_partition &&
      (upstream->sorted || upstream->exchange == Exchange::hash || upstream->exchange == Exchange::range ||
       upstream->exchange == Exchange::rebalance)) {
    input.where.refuse(
        R"(a table is exchanged by hash or range, and sorted, by its columns; add key = ["NAME"])");
  }
  table.broadcast = upstream->exchange == Exchange::broadcast;
  const LogicalStage& producer = resolved[upstream->stage];
  table.input.records = output_format(producer);
  if (producer.query) table.input.format = Table::typed;
  if (table.input.records.fixed()) table.input.format = "fixed";
  complete_table(table, given[upstream->stage]);
  return table;
}

LogicalStage resolve_query(const JobStage& stage, const std::vector<LogicalStage>& resolved,
                           const std::vector<Contents>& given) {
  LogicalStage logical{.stated = &stage, .query = *stage.query()};
  Query& query = *logical.query;
  for (const JobInput& input : stage.inputs) {
    logical.routes.push_back({&input, Exchange::forward});
    query.tables.push_back(table_of(input, query, resolved, given));
  }
  if (stage.tasks > max_query_tasks) {
    stage.where.refuse(R"(a query may have {} tasks; lower "tasks")", max_query_tasks);
  }
  query.tasks =
      query.per_partition && input_with(Exchange::gather, stage) != nullptr ? 1 : stage.tasks.value_or(0);
  if (stage.output) {
    query.result = result_for(*stage.output);
    query.in_one_piece =
        query.result == Query::Result::parquet && stage.output->target.kind == files::Output::Kind::file;
    if (query.in_one_piece && query.per_partition && query.tasks != 1)
      stage.output->where.refuse(R"(several tasks cannot write one Parquet file; use "dir")");
  }
  return logical;
}

/// Tells the stages that `reader` depends on how they are used.
void mark_uses(const LogicalStage& reader, const std::vector<bool>& delayed,
               std::vector<LogicalStage>& stages) {
  for (const JobStageIndex awaited : reader.stated->after) stages[awaited].awaited = true;
  const bool reads_files = std::ranges::any_of(
      reader.routes, [](const Route& route) { return route.input->upstream() == nullptr; });
  for (const Route& route : reader.routes) {
    const Upstream* upstream = route.input->upstream();
    if (upstream == nullptr) continue;
    LogicalStage& producer = stages[upstream->stage];
    ++producer.readers;
    if (reads_files && delayed[upstream->stage]) producer.delays_listing = true;
    if (reader.feeds_command && route.is(Exchange::forward)) producer.feeds_command = true;
  }
}

}  // namespace

Link link_of(const OperatorStep& step) {
  return {step.call, step.output, step.holds_memory, step.row_use, step.only_sorts};
}

std::vector<LogicalStage> resolve_stages(const Job& job, const std::vector<JobStageIndex>& order,
                                         const Catalog& catalog) {
  std::vector<LogicalStage> stages(job.stages.size());
  const FileContents files(job);
  std::vector<Contents> contents(job.stages.size());
  for (const JobStageIndex index : order) {
    const JobStage& stage = job.stages[index];
    if (stage.query() != nullptr) {
      stages[index] = resolve_query(stage, stages, contents);
      contents[index] = contents_of_result(stages[index].query->result);
      continue;
    }
    contents[index] = input_contents(job, index, files, contents);
    stages[index] = resolve_stage(stage, input_format(stage, stages), contents[index], catalog);
  }
  const std::vector<bool> delayed = delayed_stages(job);
  for (auto left = order.size(); left > 0; --left) mark_uses(stages[order[left - 1]], delayed, stages);
  return stages;
}

}  // namespace shoal::job
