#include "scheduler/job_graph.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "scheduler/stage_kinds.hpp"

namespace shoal::scheduler {
namespace {

/// So that a task that brings down every worker it lands on does not go on for ever.
constexpr std::uint32_t max_losses = 4;
/// How many outputs are looked at for one that lies on a given worker.
constexpr int locality_window = 64;
/// Each lesson is new, so they are few. This guards against a worker that repeats itself.
constexpr std::size_t max_lesson_bytes = 1 << 20;

Tries next_attempt(Tries tries) {
  ++tries.attempt;
  return tries;
}

std::string_view task_noun(const job::Stage& stage) { return stage.gang ? "rank" : "task"; }

Error must_not_rerun(const job::Stage& stage, std::string_view cause) {
  return {Fault::failed, fmt::format("stage {} has rerun = false, and {}", quote(stage.name), cause)};
}

std::string changed_result(const job::Stage& stage) {
  return fmt::format("stage {} was lost, and gave another result when it ran again", quote(stage.name));
}

Error changed_after_use(const job::Stage& stage, std::string_view use) {
  return {Fault::failed, fmt::format("{}; what came of the first is already {}", changed_result(stage), use)};
}

}  // namespace

JobGraph::JobGraph(job::Plan plan, bool keep_going)
    : plan_(std::move(plan)), nodes_(plan_.stages.size()), keep_going_(keep_going) {
  for (StageIndex index = 0; index < nodes_.size(); ++index) {
    const auto& stage = plan_.stages[index];
    const auto depend = [&](std::vector<StageIndex>& dependants) {
      dependants.push_back(index);
      ++nodes_[index].obstacles;
    };
    for (const auto& input : job::block_inputs(stage)) depend(nodes_[input.stage].readers);
    for (const auto awaited : stage.after) depend(nodes_[awaited].waiters);
    for (const auto planner : job::planners_of(stage)) depend(nodes_[planner].waiters);
  }
  for (StageIndex index = 0; index < nodes_.size(); ++index) settle(index);
}

bool JobGraph::runnable(StageIndex stage) const {
  const auto& node = nodes_[stage];
  if (does<job::Discard>(plan_.stages[stage])) return discarding_ && !node.succeeded;
  if (does<job::Commit>(plan_.stages[stage]) && !node.started && in_doubt()) return false;
  return !abandoned_ && node.wanted && node.obstacles == 0;
}

std::optional<StageIndex> JobGraph::undecided_reader(StageIndex stage) const {
  const auto reader = plan_.stages[stage].fanout.width_of;
  return reader && nodes_[*reader].tasks == 0 ? reader : std::nullopt;
}

void JobGraph::set_width(StageIndex stage, std::uint32_t tasks) {
  auto& node = nodes_.at(stage);
  if (node.tasks != 0) return;
  node.tasks = tasks;
  node.pending.add({{0, tasks}, {.attempt = node.first_valid_attempt}});
}

StepSize JobGraph::planned_size(StageIndex stage) const {
  const auto& steps = nodes_[*plan_.stages[stage].refined_by].refinement->steps;
  const auto number = job::query_of(plan_.stages[stage])->number;
  return number <= steps.size() ? steps[number - 1] : StepSize{};
}

Tasks JobGraph::take(StageIndex stage, std::uint32_t most, WorkerId worker) {
  const auto& node = nodes_[stage];
  auto tasks = *node.pending.first_within({0, node.tasks});
  const auto inputs = job::block_inputs(plan_.stages[stage]);
  if (!inputs.empty() && inputs.front().mode == job::BlockInput::Mode::share &&
      nodes_[inputs.front().stage].tasks == node.tasks) {
    const auto& outputs = nodes_[inputs.front().stage].outputs;
    auto output = outputs.upper_bound(tasks.range.first);
    if (output != outputs.begin()) --output;
    for (int i = 0; i < locality_window && output != outputs.end(); ++i, ++output) {
      const auto near = node.pending.first_within(output->second.tasks.range);
      if (!near || output->second.worker != worker) continue;
      tasks = *near;
      break;
    }
  }
  tasks.range.end = tasks.range.first + (tasks.tries.alone ? 1 : std::min(most, tasks.range.size()));
  begin(stage, tasks);
  return tasks;
}

std::optional<Tries> JobGraph::claim(const Lease& lease) {
  const auto stage = lease.stage.index;
  if (stage >= nodes_.size() || lease.tasks.empty()) return {};
  const auto& node = nodes_[stage];
  // Attempts cannot tell this, since the journal lacks those that never reported.
  const bool outdated = std::ranges::any_of(job::sources_of(plan_.stages[stage]), [&](StageIndex source) {
    return lease.id < nodes_[source].completed_by;
  });
  // What the lease was told may not have been stored.
  if (outdated || undecided_reader(stage) || (!node.was_due && node.obstacles != 0)) {
    if (!plan_.stages[stage].rerun)
      fail(must_not_rerun(plan_.stages[stage], "the scheduler stopped as it began"));
    return {};
  }
  if (plan_.stages[stage].gang) catch_up_with_gang(lease);
  Tries tries;
  for (auto rest = lease.tasks; !rest.empty();) {
    const auto run = node.pending.first_within(rest);
    if (!run || run->range.first != rest.first || run->tries.attempt > lease.attempt) return {};
    tries = run->tries;
    rest.first = run->range.end;
  }
  tries.attempt = lease.attempt;
  begin(stage, {lease.tasks, tries});
  return tries;
}

void JobGraph::begin(StageIndex stage, const Tasks& tasks) {
  auto& node = nodes_[stage];
  node.pending.remove(tasks.range);
  node.started = true;
  node.highest_attempt = std::max(node.highest_attempt, tasks.tries.attempt);
  changed_.push_back(stage);
}

void JobGraph::put_back(StageIndex stage, const Tasks& tasks) {
  if (plan_.stages[stage].gang && !tasks.range.empty()) return regroup(stage, tasks.tries);
  nodes_[stage].pending.add(tasks);
  changed_.push_back(stage);
}

void JobGraph::apply(const Report& report, Tries tries, const std::string& worker_name) {
  const auto stage = report.lease.stage.index;
  nodes_[stage].busy += report.busy;
  if (report.done_end > report.lease.tasks.first) add_output(report, tries);

  const Tasks rest{{report.done_end, report.lease.tasks.end}, tries};
  if (plan_.stages[stage].gang && (rest.range.empty() || may_be_echo(report))) {
    weigh_echoes(report, worker_name);
  } else if (rest.range.empty() || report.ending == Ending::none ||
             (!report.lesson.empty() && plan_again(stage, report.lesson))) {
    // Nothing has gone wrong, or the tasks wait for a new plan.
  } else if (report.ending == Ending::input_lost) {
    interrupt(stage, rest, report.failure ? report.failure->what() : "its input was lost");
    for (const auto& input : job::block_inputs(plan_.stages[stage])) {
      lose_blocks(report.lost_holder, input.stage, report.lease.id);
    }
  } else if (report.ending == Ending::stopped && report.failure) {
    // Something outside Shoal has stopped it, and may do so every time.
    interrupt(stage, rest, report.failure->what());
  } else if (report.ending == Ending::failed || report.ending == Ending::echo ||
             (report.ending == Ending::crashed && rest.range.size() == 1)) {
    count_failure(report, rest, worker_name);
  } else {
    if (!plan_.stages[stage].rerun)
      fail(must_not_rerun(plan_.stages[stage], "it was cut off on " + worker_name));
    tries.alone |= report.ending == Ending::crashed;
    put_back(stage, {rest.range, next_attempt(tries)});
  }
  settle(stage);
}

void JobGraph::add_output(const Report& report, Tries tries) {
  const auto& lease = report.lease;
  const auto& stage = plan_.stages[lease.stage.index];
  auto& node = nodes_[lease.stage.index];
  const TaskRange done{lease.tasks.first, report.done_end};
  node.finished.add({done});
  node.last_reported = lease.id;
  node.checksum += report.checksum;
  if (!node.succeeded) node.output_bytes += report.output_bytes;
  const Duration each = report.busy / done.size();
  // A slow report counts at once, and quick ones by degrees.
  node.task_time = std::max(each, (node.task_time.value_or(each) + 3 * each) / 4);

  if (node.measuring) {
    node.partition_bytes.resize(std::max(node.partition_bytes.size(), report.partition_bytes.size()));
    for (std::size_t i = 0; i < report.partition_bytes.size(); ++i)
      node.partition_bytes[i] += report.partition_bytes[i];
  }
  if (refines(stage)) node.refinement = std::make_shared<Refinement>(report.refinement);
  if (report.output_bytes != 0 || ends_in<files::Output>(stage)) {
    node.outputs[done.first] = {{done, tries}, lease.id, lease.worker, report.output_bytes, report.checksum};
  }
}

void JobGraph::count_failure(const Report& report, Tasks tasks, const std::string& worker_name) {
  const auto index = report.lease.stage.index;
  const auto& stage = plan_.stages[index];
  const auto task = tasks.range.first;
  put_back(index, {{task + 1, tasks.range.end}, tasks.tries});
  const auto failures = ++tasks.tries.failures;
  put_back(index, {{task, task + 1}, next_attempt(tasks.tries)});

  const auto cause = report.failure.value_or(Error(Fault::failed, "the worker gave no reason"));
  if (failures <= stage.retries && cause.fault() == Fault::failed) return;
  const auto which = is_housekeeping(stage) ? "" : fmt::format(" in {} {}", task_noun(stage), task);
  const auto times = failures == 1 ? "" : fmt::format(" ({} tries)", failures);
  const Error error(cause.fault(), fmt::format("stage {} failed{}{} on {}: {}", quote(stage.name), which,
                                               times, printable(worker_name), cause.what()));
  if (keep_going_ && cause.fault() == Fault::failed && does<job::Chain>(stage)) {
    nodes_[index].pending.remove(stage.gang ? TaskRange{0, nodes_[index].tasks} : TaskRange{task, task + 1});
    if (postponed_++ == 0) first_postponed_ = error;
    return;
  }
  fail(error);
  if (does<job::Discard>(stage)) nodes_[index].succeeded = true;  // There is nothing further to try.
}

void JobGraph::interrupt(StageIndex stage, Tasks tasks, std::string_view cause) {
  const auto& plan = plan_.stages[stage];
  if (!plan.rerun) fail(must_not_rerun(plan, cause));
  if (++tasks.tries.losses > max_losses) {
    fail({Fault::failed, fmt::format("stage {} lost {} {} {} times; the last time, {}", quote(plan.name),
                                     task_noun(plan), tasks.range.first, tasks.tries.losses, cause)});
  }
  put_back(stage, {tasks.range, next_attempt(tasks.tries)});
}

bool JobGraph::lose_blocks(WorkerId worker) {
  bool any = false;
  for (StageIndex stage = 0; stage < nodes_.size(); ++stage) {
    if (ends_in<files::Output>(plan_.stages[stage])) continue;
    any |= lose_blocks(worker, stage, any_lease);
  }
  return any;
}

bool JobGraph::lose_blocks(WorkerId worker, StageIndex stage, LeaseId newer) {
  if (plan_.stages[stage].gang) return lose_gang_blocks(worker, stage, newer);
  auto& node = nodes_[stage];
  const auto lost = std::erase_if(node.outputs, [&](const auto& entry) {
    const Output& output = entry.second;
    if (output.worker != worker || output.lease >= newer) return false;
    forget(node, output);
    if (needed(stage)) {
      interrupt(stage, output.tasks, "its output was lost");
    } else {
      put_back(stage, {output.tasks.range, next_attempt(output.tasks.tries)});
    }
    return true;
  });
  if (lost != 0) settle(stage);
  return lost != 0;
}

void JobGraph::forget(Node& node, const Output& output) {
  node.finished.remove(output.tasks.range);
  node.checksum -= output.checksum;
  if (std::exchange(node.measuring, false)) node.partition_bytes.clear();
  if (!node.succeeded) node.output_bytes -= output.bytes;
}

void JobGraph::mark_printed(StageIndex stage, TaskIndex end) {
  auto& node = nodes_[stage];
  node.printed = true;
  while (!node.outputs.empty() && node.outputs.begin()->second.tasks.range.end <= end)
    node.outputs.erase(node.outputs.begin());
}

void JobGraph::move_outputs(const Moved& moved) {
  auto& outputs = nodes_.at(moved.stage.index).outputs;
  for (const auto& [lease, first_task] : moved.outputs) {
    const auto found = outputs.find(first_task);
    if (found != outputs.end() && found->second.lease == lease && found->second.worker == moved.source)
      found->second.worker = moved.target;
  }
}

void JobGraph::restart(StageIndex stage, StageIndex changed_input) {
  auto& node = nodes_[stage];
  const auto& plan = plan_.stages[stage];
  // Any range boundaries give the right answer, so a refinement stands.
  if (!(node.started || node.printed) || refines(plan)) return;
  restarted_.insert(stage);
  const auto& changed = plan_.stages[changed_input];
  const bool published = std::ranges::any_of(node.waiters, [&](StageIndex waiter) {
    return does<job::Commit>(plan_.stages[waiter]) && nodes_[waiter].started;
  });
  if (!plan.rerun) return fail(must_not_rerun(plan, changed_result(changed)));
  if (node.printed || published)
    return fail(changed_after_use(changed, node.printed ? "printed" : "published"));
  start_afresh(stage);
  node.pending.add({{0, node.tasks}, {.attempt = node.first_valid_attempt}});
  touch_commits();
}

void JobGraph::start_afresh(StageIndex stage) {
  auto& node = nodes_[stage];
  node.first_valid_attempt = ++node.highest_attempt;
  node.pending = node.finished = {};
  node.outputs.clear();
  node.echoes = 0;
  node.breaking_up = false;
  if (std::exchange(node.measuring, false)) node.partition_bytes.clear();
  node.checksum = node.output_bytes = 0;
  node.succeeded = false;
  released_.push_back(stage);
  unsettled_.push_back(stage);
}

bool JobGraph::plan_again(StageIndex step, const std::string& lesson) {
  const auto* query = job::query_of(plan_.stages[step]);
  if (query == nullptr || query->plans()) return false;
  const StageIndex planning = *plan_.stages[step].refined_by;
  std::vector<StageIndex> steps{planning};
  for (const StageIndex waiter : nodes_[planning].waiters) {
    if (plan_.stages[waiter].refined_by == planning) steps.push_back(waiter);
  }
  // Once the result has been complete, others have seen it.
  if (nodes_[steps.back()].consumed_checksum || nodes_[planning].lessons.size() > max_lesson_bytes)
    return false;
  nodes_[planning].lessons += lesson;
  replaced_ = true;
  for (const StageIndex stage : steps) {
    start_afresh(stage);
    auto& node = nodes_[stage];
    node.tasks = 0;
    node.was_due = node.started = node.skipped = false;
    node.consumed_checksum.reset();
    restarted_.erase(stage);
  }
  return true;
}

void JobGraph::presume_commits_begun() {
  for (StageIndex stage = 0; stage < nodes_.size(); ++stage)
    nodes_[stage].started |= does<job::Commit>(plan_.stages[stage]) && nodes_[stage].was_due;
}

void JobGraph::touch_commits() {
  for (StageIndex stage = 0; stage < nodes_.size(); ++stage) {
    if (does<job::Commit>(plan_.stages[stage])) unsettled_.push_back(stage);
  }
}

void JobGraph::fail(const Error& error) {
  if (!abandoned_) failure_ = error;
  abandon();
}

std::optional<Error> JobGraph::postponed_failure() const {
  // A task that failed may have run again on another input, and succeeded.
  if (postponed_ == 0 || finished()) return {};
  const auto more = postponed_ == 1 ? "" : fmt::format("{} tasks failed in all. ", postponed_);
  return Error(
      Fault::failed,
      fmt::format("{}\n{}What succeeded is kept; `shoal run --resume` or `shoal retry` runs the rest",
                  first_postponed_->what(), more));
}

void JobGraph::abandon() {
  if (std::exchange(abandoned_, true)) return;
  for (StageIndex stage = 0; stage < nodes_.size(); ++stage) changed_.push_back(stage);
}

void JobGraph::fail_if_unrepeatable_work_is_open(std::string_view cause) {
  for (StageIndex stage = 0; stage < nodes_.size(); ++stage) {
    const auto& plan = plan_.stages[stage];
    if (!plan.rerun && nodes_[stage].was_due && !nodes_[stage].pending.empty())
      fail(must_not_rerun(plan, cause));
  }
}

std::optional<StageIndex> JobGraph::start_discard() {
  const auto last = static_cast<StageIndex>(nodes_.size() - 1);
  const auto* discard = std::get_if<job::Discard>(&plan_.stages[last].work);
  if (discard == nullptr || nodes_[last].succeeded) return {};
  bool any_left = !finished() && std::ranges::any_of(discard->outputs, [&](auto& staged) {
    return nodes_[staged.writer].started;
  });
  any_left |= keep_going_ && finished();
  for (StageIndex stage = 0; stage < last && !any_left; ++stage)
    any_left = nodes_[stage].started && job::gang_call_of(plan_.stages[stage]) != nullptr;
  if (!any_left) return {};
  if (!std::exchange(discarding_, true)) changed_.push_back(last);
  return last;
}

void JobGraph::settle(StageIndex stage) {
  for (unsettled_.push_back(stage); !unsettled_.empty();) {
    const auto next = unsettled_.back();
    unsettled_.pop_back();
    if (nodes_[next].tasks == 0) decide_width(next);
    update_progress(next);
    update_need(next);
    nodes_[next].was_due |= runnable(next);
    changed_.push_back(next);
  }
}

void JobGraph::update_progress(StageIndex stage) {
  auto& node = nodes_[stage];
  const auto tell = [&](const std::vector<StageIndex>& dependants, bool cleared) {
    for (const auto dependant : dependants) {
      nodes_[dependant].obstacles += cleared ? -1 : 1;
      unsettled_.push_back(dependant);
    }
  };
  const bool complete = node.complete();
  if (std::exchange(node.counted_complete, complete) != complete) {
    tell(node.readers, complete);
    node.succeeded |= complete;
    node.measuring &= !complete;
    if (complete && restarted_.erase(stage) != 0) touch_commits();
    if (complete && node.consumed_checksum != node.checksum) {
      node.completed_by = node.last_reported;
      new_lineage_ |= !node.readers.empty() || !node.waiters.empty() || plan_.stages[stage].gang;
    }
    if (complete &&
        std::exchange(node.consumed_checksum, node.checksum).value_or(node.checksum) != node.checksum) {
      replaced_ = true;
      node.partition_bytes.clear();
      for (const auto reader : node.readers) restart(reader, stage);
      // Its ranks' results may not fit with those of the earlier attempt.
      if (const auto& plan = plan_.stages[stage]; plan.gang && node.printed) {
        fail(changed_after_use(plan, "printed"));
        restarted_.insert(stage);
      }
    }
  }
  if (std::exchange(node.counted_succeeded, node.succeeded) != node.succeeded)
    tell(node.waiters, node.succeeded);
}

bool JobGraph::needed(StageIndex stage) const {
  const auto& node = nodes_[stage];
  return !node.succeeded || node.wanted_readers != 0 || ends_in<job::ToTerminal>(plan_.stages[stage]);
}

void JobGraph::update_need(StageIndex stage) {
  auto& node = nodes_[stage];
  const auto& plan = plan_.stages[stage];
  const bool wanted = needed(stage) && !node.complete() && !does<job::Discard>(plan);
  if (std::exchange(node.wanted, wanted) != wanted) {
    wanted_stages_ += wanted ? 1 : -1;
    if (wanted && node.succeeded && !plan.rerun) fail(must_not_rerun(plan, "its output is needed again"));
    for (const auto& input : job::block_inputs(plan)) {
      nodes_[input.stage].wanted_readers += wanted ? 1 : -1;
      unsettled_.push_back(input.stage);
    }
  }
  // Released blocks are like lost ones that nobody misses. Those that cannot be made again are kept.
  if (needed(stage) || node.outputs.empty() || !ends_in<job::ToBlocks>(plan) || !plan.rerun) return;
  if (plan.gang) regroup(stage, node.gang_tries);
  for (const auto& [first, output] : std::exchange(node.outputs, {})) {
    forget(node, output);
    node.pending.add({output.tasks.range, next_attempt(output.tasks.tries)});
  }
  released_.push_back(stage);
  unsettled_.push_back(stage);
}

void JobGraph::decide_width(StageIndex stage) {
  auto& node = nodes_[stage];
  const auto& plan = plan_.stages[stage];
  if (plan.width.rule != job::Width::Rule::planned) return set_width(stage, derived_width(stage));
  if (!nodes_[*plan.refined_by].succeeded) return;
  const auto tasks = planned_size(stage).tasks;
  node.skipped = tasks == 0 && job::is_query_round(plan);
  if (!node.skipped) return set_width(stage, std::max(tasks, 1U));
  node.tasks = 1;
  node.finished.add({{0, 1}});
}

std::uint32_t JobGraph::derived_width(StageIndex stage) const {
  using Rule = job::Width::Rule;
  const auto& plan = plan_.stages[stage];
  if (plan.width.rule == Rule::fixed) return plan.width.tasks;
  if (plan.width.rule == Rule::automatic || nodes_[stage].obstacles != 0) return 0;
  if (plan.width.rule == Rule::listed) {
    return std::clamp(nodes_[*job::listing_of(plan)].refinement->tasks, 1U, job::max_tasks);
  }
  std::uint32_t widest = 0;
  for (const auto& input : job::block_inputs(plan)) {
    if (input.mode == job::BlockInput::Mode::share) widest = std::max(widest, nodes_[input.stage].tasks);
  }
  return widest;
}

}  // namespace shoal::scheduler
