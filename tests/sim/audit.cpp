#include "sim/audit.hpp"

#include <algorithm>
#include <cstring>

#include "scheduler/stage_kinds.hpp"

namespace shoal::sim {
namespace {

std::uint64_t mix(std::uint64_t hash, std::uint64_t more) {
  hash = (hash + more + 1) * 0x9E37'79B9'7F4A'7C15;
  return hash ^ (hash >> 29);
}

std::deque<Block> expected_blocks(StageIndex stage, TaskRange tasks) {
  std::deque<Block> blocks;
  for (TaskIndex task = tasks.first; task < tasks.end; ++task) {
    for (std::uint32_t number = 0; number < blocks_of(stage, task); ++number)
      blocks.push_back({0, task, number});
  }
  return blocks;
}

bool same_place(const Block& left, const Block& right) {
  return left.task == right.task && left.number == right.number;
}

}  // namespace

void Audit::on_task_started(StageIndex stage, TaskIndex task) {
  const job::Stage& plan = workload_.plan.stages[stage];
  require(started_.insert({stage, task}).second || plan.rerun,
          "task {} of s{} starts again in spite of rerun = false", task, stage);
  // A query may be planned again.
  if (weather_ == Weather::storm || scheduler::is_housekeeping(plan) || query_of(plan) != nullptr) return;
  require(!done_.contains({stage, task}),
          "task {} of s{} had finished, and runs again though nothing was lost", task, stage);
}

std::uint64_t Audit::on_task_finished(Result result) {
  auto value =
      mix(mix(mix(mix(mix(0, result.stage), result.task), result.tasks), result.partitions), result.whim);
  for (const auto input : result.inputs) value = mix(value, input);
  results_[value] = std::move(result);
  return value;
}

void Audit::on_work_done(StageIndex stage, TaskRange tasks) {
  for (TaskIndex task = tasks.first; task < tasks.end; ++task) done_.insert({stage, task});
}

void Audit::on_read(StageIndex stage, TaskRange tasks, const std::vector<Block>& blocks) const {
  if (workload_.habits[stage].skipped) tasks = {};
  require(std::ranges::equal(blocks, expected_blocks(stage, tasks), same_place),
          "a task is given other blocks of s{} than one set for each of its tasks {} to {}", stage,
          tasks.first, tasks.end);
}

void Audit::expose(std::uint64_t value) {
  const auto& [stage, task, tasks, partitions, whim, inputs] = result(value);
  const auto [before, first] = exposed_.try_emplace({stage, task}, value);
  require(before->second == value, "the output comes of two results of task {} of s{}", task, stage);
  if (!first) return;
  const std::pair shape(tasks, workload_.plan.stages[stage].gang ? whim : 0);
  require(exposed_shapes_.try_emplace(stage, shape).first->second == shape,
          "the output comes of two widths or gangs of s{}", stage);
  for (const auto input : inputs) expose(input);
}

bool Audit::commit(capnp::List<msg::Stage::Source>::Reader writers) {
  if (published_) return true;
  std::vector<std::uint64_t> values;
  for (const auto writer : writers) {
    TaskIndex task = 0;
    for (const auto winner : writer.getOutputs()) {
      require(winner.getFirstTask() == task, "task {} of s{} is not published once", task, writer.getStage());
      for (; task < winner.getEndTask(); ++task) {
        const auto file = staged_.find({LeaseId{winner.getLease()}, task});
        if (file == staged_.end()) return false;
        values.push_back(file->second);
      }
    }
    require(task == writer.getTasks(), "task {} of s{} is not published", task, writer.getStage());
  }
  for (const auto value : values) expose(value);
  staged_.clear();
  return published_ = true;
}

std::optional<StageIndex> Audit::next_to_print() const {
  for (StageIndex stage = printing_ ? *printing_ + 1 : 0; stage < workload_.habits.size(); ++stage) {
    if (scheduler::ends_in<job::ToTerminal>(workload_.plan.stages[stage])) return stage;
  }
  return {};
}

void Audit::on_printed(std::string_view blocks) {
  for (Block block; !blocks.empty(); blocks.remove_prefix(sizeof block)) {
    std::memcpy(&block, blocks.data(), sizeof block);
    const Result& source = result(block.value);
    if (unprinted_.empty()) {
      printing_ = next_to_print();
      unprinted_ = expected_blocks(source.stage, {0, source.tasks});
    }
    require(source.stage == printing_ && same_place(block, unprinted_.front()),
            "block {} of task {} of s{} is printed twice or out of turn", block.number, block.task,
            source.stage);
    unprinted_.pop_front();
    expose(block.value);
  }
}

void Audit::on_ended(msg::JobStatus::Reader status) {
  require(state_.value_or(status.getState()) == status.getState(), "the job ends in two ways");
  state_ = status.getState();
  const auto message = view(status.getFailure().getMessage());
  const auto fits = [&](const std::string& words) { return message.find(words) != std::string_view::npos; };
  require(succeeded() || std::ranges::any_of(excuses_, fits), "the job has no reason to end so: {}", message);
  const bool writes = scheduler::does<job::Discard>(workload_.plan.stages.back());
  require(!succeeded() || (unprinted_.empty() && !next_to_print() && published_ == writes),
          "the job has succeeded with output missing");
  // A worker that is cut off may write after the discard.
  require(staged_.empty() || weather_ == Weather::storm, "the job leaves staged files");
}

}  // namespace shoal::sim
