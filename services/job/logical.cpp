#include "job/logical.hpp"

#include <algorithm>
#include <iterator>

#include "base/text.hpp"
#include "job/contents.hpp"
#include "job/graph.hpp"
#include "job/operator_use.hpp"
#include "job/query_keys.hpp"
#include "shoal/format.hpp"

namespace shoal::job {
namespace {

std::string in_words(RecordFormat format) {
  if (!format.fixed()) return "lines";
  return fmt::format("records of {} bytes with a key of {}", format.record_bytes, format.key_bytes);
}

RecordFormat output_format(const LogicalStage& stage) {
  if (stage.gang_call) return stage.gang_call->output;
  return stage.query ? RecordFormat{} : stage.main.back().output;
}

RecordFormat records_given(const JobInput& input, const std::vector<LogicalStage>& resolved) {
  return input.upstream() != nullptr ? output_format(resolved[input.upstream()->stage])
                                     : std::get<files::Input>(input.source).records;
}

/// The format of all of a stage's inputs.
RecordFormat input_format(const JobStage& stage, const std::vector<LogicalStage>& resolved) {
  std::optional<RecordFormat> common;
  for (const JobInput& input : stage.inputs) {
    const RecordFormat format = records_given(input, resolved);
    if (common && format != *common) {
      input.where.refuse("stage {} mixes {} and {}; its inputs must have one record format",
                         quote(stage.name), in_words(*common), in_words(format));
    }
    common = format;
  }
  return common.value_or(RecordFormat{});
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
void route_as_stated(LogicalStage& logical, const std::vector<LogicalStage>& resolved,
                     const Catalog& catalog) {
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
    const RecordFormat records = records_given(input, resolved);
    if (exchange == Exchange::range && records != records_given(*ranged, resolved))
      input.where.refuse("inputs that are exchanged by range must have one record format");
    Route route{.input = &input, .way = exchange};
    if (exchange == Exchange::hash || exchange == Exchange::range || exchange == Exchange::rebalance) {
      route.way = catalog.shuffle(exchange, records);
    } else if (exchange == Exchange::broadcast && std::holds_alternative<JobOperator>(stage.action) &&
               !logical.gang_call) {
      // An operator that saw each record once a task would give its answer as many times.
      route.way = Exchange::forward;
    }
    logical.routes.push_back(std::move(route));
    sorted = sorted || (input.upstream() != nullptr && input.upstream()->sorted);
  }
  if (sorted) {
    logical.main.insert(logical.main.begin(), link_of(catalog.sorter(input_format(stage, resolved))));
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
  if (tasks > max_gang_tasks && (logical.gang_call || stage.gang.value_or(false))) {
    stage.where.refuse(R"(stage {} has {} tasks, but a gang may have {}; lower "tasks")", quote(stage.name),
                       *tasks, max_gang_tasks);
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

void resolve_gang(LogicalStage& logical, const GangOperator& gang,
                  const std::vector<LogicalStage>& resolved) {
  const JobStage& stage = *logical.stated;
  logical.gang_call = call_of_gang(stage, gang);
  for (std::size_t i = 0; i < stage.inputs.size(); ++i) {
    GangInput& input = logical.gang_call->inputs[i];
    input.records = records_given(stage.inputs[i], resolved);
    if (stage.inputs[i].upstream() == nullptr) input.files = std::get<files::Input>(stage.inputs[i].source);
  }
}

/// Turns `contents` from what the stage takes into what it gives.
LogicalStage resolve_stage(const JobStage& stage, const std::vector<LogicalStage>& resolved,
                           Contents& contents, const Catalog& catalog) {
  LogicalStage logical{.stated = &stage};
  std::optional<Shuffle> own_shuffle;
  if (const GangOperator* gang = find_gang(stage, catalog)) {
    resolve_gang(logical, *gang, resolved);
    contents = gang->gives_pairs ? contents_after_operator({}, {.gives_pairs = true}) : Contents{};
  } else if (const auto* use = std::get_if<JobOperator>(&stage.action)) {
    Expansion expansion = expand_operator(stage, input_format(stage, resolved), catalog);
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
    input_format(stage, resolved);  // Refuses a mixture.
    logical.main.push_back({.action = std::get<Command>(stage.action)});
    logical.feeds_command = true;
    contents = contents_after_command(contents);
  }

  if (own_shuffle) {
    // It replaces what the job file says, which could only cost time or change the answer.
    for (const JobInput& each : stage.inputs) logical.routes.push_back({&each, *own_shuffle});
  } else {
    route_as_stated(logical, resolved, catalog);
  }
  logical.tasks = task_count(logical);

  const RecordFormat output = output_format(logical);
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
    if (reader.gang_call && route.shuffle() == nullptr) ++producer.gang_readers;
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
    stages[index] = resolve_stage(stage, stages, contents[index], catalog);
  }
  const std::vector<bool> delayed = delayed_stages(job);
  for (auto left = order.size(); left > 0; --left) mark_uses(stages[order[left - 1]], delayed, stages);
  return stages;
}

}  // namespace shoal::job
