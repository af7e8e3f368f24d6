#include "job/implied_queries.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "files/names.hpp"
#include "files/pattern.hpp"
#include "job/job_file.hpp"

namespace shoal::job {
namespace {

bool reads_parquet(const files::Input& input) {
  if (!input.format.empty() || !input.views.empty()) return input.format == "parquet";
  std::string name = input.patterns.front();
  try {
    files::for_each_match(input.patterns.front(), [&](files::Match match) {
      name = std::move(match.path);
      return false;
    });
  } catch (const Error&) {
    name = input.patterns.front();  // An earlier stage may make the files.
  }
  return files::has_inner_extension(name, ".parquet");
}

/// A stage that passes one input on, where `owner` may run.
JobStage copying_stage(const JobStage& owner, std::string_view role, JobInput input) {
  input.table.name = "input";
  return {.name = fmt::format("{}.{}", owner.name, role),
          .where = owner.where,
          .action = Query{.text = std::string(copying_query)},
          .inputs = {std::move(input)},
          .tasks = owner.tasks,
          .labels = owner.labels};
}

JobInput input_from(JobStageIndex stage, const Location& where) { return {Upstream{.stage = stage}, where}; }

JobStage parquet_reader(const JobStage& owner, const JobInput& input) {
  JobStage reader = copying_stage(owner, "parquet", input);
  std::get<Query>(reader.action).per_partition = true;
  reader.after = owner.after;
  return reader;
}

JobStage arranger(const Job& job, const JobStage& owner, const JobInput& input) {
  const Upstream& upstream = *input.upstream();
  const auto is_keyed = [](const JobInput& other) {
    return other.upstream() != nullptr && !other.upstream()->key.empty();
  };
  const bool spreads = upstream.exchange == Exchange::hash || upstream.exchange == Exchange::range;
  if (spreads && std::ranges::count_if(owner.inputs, is_keyed) > 1 &&
      (upstream.exchange == Exchange::range || !owner.tasks)) {
    input.where.refuse(
        R"(for equal keys of several inputs to meet, use exchange = "hash" and state "tasks")");
  }
  JobInput source = input;
  source.source = Upstream{.stage = upstream.stage};
  // Text that only passes through must not be spelt anew.
  if (job.stages[upstream.stage].query() == nullptr && owner.query() == nullptr)
    source.table.types.try_emplace("*", "VARCHAR");
  JobStage stage = copying_stage(owner, "arrange", std::move(source));
  auto& query = std::get<Query>(stage.action);
  if (upstream.exchange == Exchange::hash) query.hash_key = upstream.key;
  if (upstream.exchange != Exchange::hash || upstream.sorted) query.sort_key = upstream.key;
  return stage;
}

/// Puts a new stage between a stage and one of its inputs, where that needs one.
void convert_input(Job& job, JobStageIndex index, std::size_t position) {
  const JobStage& owner = job.stages[index];
  const JobInput input = owner.inputs[position];
  const Upstream* upstream = input.upstream();
  const Query* query = owner.query();
  Upstream converted{.stage = job.stages.size()};
  if (upstream == nullptr) {
    if (query != nullptr || !reads_parquet(std::get<files::Input>(input.source))) return;
    job.stages.push_back(parquet_reader(owner, input));
  } else {
    if (upstream->key.empty() || (query != nullptr && !query->per_partition)) return;
    if (upstream->exchange == Exchange::gather || upstream->exchange == Exchange::broadcast)
      converted.exchange = upstream->exchange;
    job.stages.push_back(arranger(job, owner, input));
  }
  if (job.stages.size() > max_job_stages) {
    input.where.refuse(R"(a job may have {} stages, counting each input that is Parquet or has a "key")",
                       max_job_stages);
  }
  job.stages[index].inputs[position] = {converted, input.where, {.name = input.table.name}};
}

/// `uses` are the inputs that name the stage, each as its stage and its position there.
void separate_uses(Job& job, JobStageIndex index,
                   const std::vector<std::pair<JobStageIndex, std::size_t>>& uses) {
  const auto is_typed = [&](const auto& use) { return job.stages[use.first].query() != nullptr; };
  const bool has_output = job.stages[index].output.has_value();
  if (uses.empty() || (!has_output && std::ranges::none_of(uses, is_typed))) return;

  JobStageIndex typed = index;
  if (has_output) {
    // The stage keeps its place for the output's sake, which an `after` waits for.
    typed = job.stages.size();
    JobStage writer = copying_stage(job.stages[index], "write", input_from(typed, job.stages[index].where));
    writer.output = std::exchange(job.stages[index].output, std::nullopt);
    job.stages.push_back(std::exchange(job.stages[index], std::move(writer)));
  }
  std::get<Query>(job.stages[typed].action).result = Query::Result::typed;
  const JobStageIndex as_text = job.stages.size();
  if (!std::ranges::all_of(uses, is_typed))
    job.stages.push_back(
        copying_stage(job.stages[typed], "rows", input_from(typed, job.stages[typed].where)));
  for (const auto& use : uses) {
    std::get<Upstream>(job.stages[use.first].inputs[use.second].source).stage =
        is_typed(use) ? typed : as_text;
  }
}

}  // namespace

bool reads_parquet_unsplit(const JobStage& stage) {
  const auto* input = stage.inputs.size() == 1 ? std::get_if<files::Input>(&stage.inputs[0].source) : nullptr;
  return input != nullptr && input->split.rule == files::Split::Rule::automatic &&
         stage.name.ends_with(".parquet") && stage.query() != nullptr && stage.query()->text == copying_query;
}

void add_implied_queries(Job& job) {
  const std::size_t stated = job.stages.size();
  for (JobStageIndex index = 0; index < stated; ++index) {
    for (std::size_t position = 0; position < job.stages[index].inputs.size(); ++position)
      convert_input(job, index, position);
  }
  std::vector<std::vector<std::pair<JobStageIndex, std::size_t>>> uses(job.stages.size());
  for (JobStageIndex index = 0; index < job.stages.size(); ++index) {
    for (std::size_t position = 0; const JobInput& input : job.stages[index].inputs) {
      if (const Upstream* upstream = input.upstream()) uses[upstream->stage].emplace_back(index, position);
      ++position;
    }
  }
  for (JobStageIndex index = 0; index < uses.size(); ++index) {
    if (job.stages[index].query() == nullptr) continue;
    const std::size_t moved = job.stages.size();
    const bool moves = job.stages[index].output && !uses[index].empty();
    separate_uses(job, index, uses[index]);
    if (!moves) continue;
    // Its inputs have moved with it.
    for (std::size_t position = 0; const JobInput& input : job.stages[moved].inputs) {
      const Upstream* upstream = input.upstream();
      if (upstream != nullptr && upstream->stage < uses.size())
        std::ranges::replace(uses[upstream->stage], std::pair(index, position), std::pair(moved, position));
      ++position;
    }
  }
}

}  // namespace shoal::job
