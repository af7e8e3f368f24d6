#include "worker/supervisor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "base/units.hpp"

namespace shoal::worker {
namespace {

using namespace std::chrono_literals;

/// An executor gives its commands less than this, so it is killed only if it hangs.
constexpr Duration grace_period = 8s;
constexpr Duration idle_lifetime = 60s;
constexpr Duration memory_check_period = 100ms;
/// The executor's own memory, which is not the task's.
constexpr std::uint64_t executor_allowance_bytes = 8 * mib;
constexpr std::uint64_t least_operator_bytes = 8 * mib;
constexpr Amount least_pool_bytes = 16 * mib;

Amount stated_memory(const Assignment& assignment) { return amount_of(assignment.resources, "memory"); }

ReportEnd out_of_memory(const Assignment& assignment) {
  return {{},
          Ending::failed,
          fmt::format("it used more than its {} of memory", format_size(stated_memory(assignment)))};
}

}  // namespace

Supervisor::Supervisor(Machine machine) : machine_(std::move(machine)) {
  // `--resource gpu=N` needs no device.
  constexpr std::uint64_t most_gpus = 4096;
  gpu_use_.resize(std::min(divide_up(amount_of(machine_.resources, "gpu"), whole_unit), most_gpus));
  auto& ids = machine_.gpu_ids;
  for (int index = 0; ids.size() < gpu_use_.size(); ++index) {
    if (std::ranges::count(ids, std::to_string(index)) == 0) ids.push_back(std::to_string(index));
  }
}

void Supervisor::warm_up(std::uint32_t executors, Time now, Commands& out) {
  while (executors_.size() < executors) spawn({}, now, out);
}

ExecutorId Supervisor::spawn(const std::string& account, Time now, Commands& out) {
  const ExecutorId id{++last_executor_};
  executors_[id] = {.account = account, .idle_since = now};
  out.emplace_back(Spawn{id, account});
  return id;
}

void Supervisor::on_lease(Assignment assignment, Time now, Commands& out) {
  waiting_.push_back(std::move(assignment));
  start_waiting(now, out);
}

bool Supervisor::has_room_for(const NamedResources& wanted) const {
  // The scheduler counts all leases but those that it stops after its own restart.
  if (std::ranges::none_of(executors_,
                           [](const auto& entry) { return entry.second.work && entry.second.leaving; }))
    return true;
  return std::ranges::all_of(wanted, [&](const auto& resource) {
    Amount used = resource.second;
    for (const auto& [id, executor] : executors_)
      used += executor.work ? amount_of(executor.work->assignment.resources, resource.first) : 0;
    return used <= amount_of(machine_.resources, resource.first);
  });
}

void Supervisor::start_waiting(Time now, Commands& out) {
  for (auto next = waiting_.begin(); next != waiting_.end() && disowned_ == 0;) {
    if (auto gpus =
            has_room_for(next->resources) ? take_gpus(amount_of(next->resources, "gpu")) : std::nullopt) {
      start({std::move(*next), std::move(*gpus)}, now, out);
      next = waiting_.erase(next);
    } else {
      ++next;
    }
  }
}

void Supervisor::start(Work work, Time now, Commands& out) {
  const auto& [lease, account, resources, time_limit, program] = work.assignment;
  const auto id = choose_executor(work, now, out);
  work.unreported_since = now;
  if (time_limit) work.deadline = now + *time_limit;
  promised_memory_ += stated_memory(work.assignment);

  std::string gpus;
  for (const auto index : work.gpus) gpus += (gpus.empty() ? "" : ",") + machine_.gpu_ids[index];
  const auto stated = stated_memory(work.assignment);
  out.emplace_back(Assign{id, lease, std::move(gpus), operator_memory(resources),
                          stated > 0 ? stated + executor_allowance_bytes : 0});
  executors_.at(id).program = program;
  executors_.at(id).program_gpus = work.gpus;
  executors_.at(id).last_stage = lease.stage;
  executors_.at(id).work = std::move(work);
}

ExecutorId Supervisor::choose_executor(const Work& work, Time now, Commands& out) {
  const Assignment& assignment = work.assignment;
  std::optional<ExecutorId> idle;
  for (const auto& [id, executor] : executors_) {
    if (executor.work || executor.leaving || executor.account != assignment.account) continue;
    if (executor.program != assignment.program) continue;
    if (!executor.program.empty() &&
        (executor.last_stage.job != assignment.lease.stage.job || executor.program_gpus != work.gpus))
      continue;
    if (executor.last_stage == assignment.lease.stage) return id;
    if (!idle) idle = id;
  }
  return idle ? *idle : spawn(assignment.account, now, out);
}

std::optional<std::vector<std::size_t>> Supervisor::take_gpus(Amount amount) {
  std::vector<std::size_t> order;
  if (amount == 0) return order;
  const Amount each = std::min(amount, whole_unit);
  for (std::size_t index = 0; index < gpu_use_.size(); ++index) {
    if (gpu_use_[index] + each <= whole_unit) order.push_back(index);
  }
  const auto needed = std::min<std::size_t>(gpu_use_.size(), divide_up(amount, whole_unit));
  if (order.size() < needed) return {};
  // A fraction joins the fullest device that has room, so that whole ones stay free.
  std::ranges::stable_sort(order, {}, [&](std::size_t index) { return -gpu_use_[index]; });
  order.resize(needed);
  std::ranges::sort(order);
  for (const auto index : order) gpu_use_[index] += each;
  return order;
}

std::uint64_t Supervisor::operator_memory(const NamedResources& resources) const {
  // The rest of what is stated is for buffers. With none stated, operators share the half that the pool
  // leaves.
  const double cores = static_cast<double>(amount_of(resources, "cpu")) /
                       static_cast<double>(std::max<Amount>(amount_of(machine_.resources, "cpu"), 1));
  const auto stated = static_cast<double>(amount_of(resources, "memory"));
  const auto bytes =
      stated > 0 ? 0.6 * stated : cores * static_cast<double>(amount_of(machine_.resources, "memory")) / 2;
  return std::max(static_cast<std::uint64_t>(bytes), least_operator_bytes);
}

std::uint64_t Supervisor::pool_budget_bytes() const {
  const Amount memory = amount_of(machine_.resources, "memory");
  return std::max(std::min(memory - promised_memory_, memory / 2), least_pool_bytes);
}

bool Supervisor::on_report(ExecutorId id, const Lease& reported, TaskIndex done_end, Ending ending, Time now,
                           Commands& out) {
  auto& executor = executors_.at(id);
  if (!executor.work || !continues(executor.work->assignment.lease, reported, done_end)) {
    executor.leaving = true;
    out.emplace_back(Signal{id, true});
    return false;
  }
  const bool counts = !executor.work->disowned;
  executor.work->assignment.lease.tasks = {done_end, reported.tasks.end};
  executor.work->unreported_since = now;
  if (ending != Ending::none) {
    end_work(executor, now);
    start_waiting(now, out);
  }
  return counts;
}

void Supervisor::end_work(Executor& executor, Time now) {
  const auto work = *std::exchange(executor.work, std::nullopt);
  const Amount each = std::min(amount_of(work.assignment.resources, "gpu"), whole_unit);
  for (const auto index : work.gpus) gpu_use_[index] -= each;
  promised_memory_ -= stated_memory(work.assignment);
  disowned_ -= work.disowned ? 1 : 0;
  executor.idle_since = last_work_ = now;
}

void Supervisor::on_exit(ExecutorId id, const Exit& exit, Time now, Commands& out) {
  auto executor = std::move(executors_.extract(id).mapped());
  if (!executor.work) return;
  // A machine that shuts down, or Slurm, signals all processes at once. That is no fault of the task's.
  if (exit.told_to_stop && !executor.work->verdict)
    executor.work->verdict = {{}, Ending::stopped, "another process told its executor to stop"};
  if (exit.exceeded_memory) executor.work->verdict = out_of_memory(executor.work->assignment);
  if (!executor.work->disowned) {
    const auto who = executor.program.empty() ? "its executor" : "the program " + quote(executor.program);
    auto end =
        executor.work->verdict.value_or(ReportEnd{{}, Ending::crashed, fmt::format("{} {}", who, exit.how)});
    end.lease = executor.work->assignment.lease;
    end.ran_for = now - executor.work->unreported_since;
    out.emplace_back(std::move(end));
  }
  end_work(executor, now);
  start_waiting(now, out);
}

void Supervisor::on_memory_exceeded(ExecutorId id, Commands& out) {
  auto& executor = executors_.at(id);
  if (!executor.work) return;
  executor.work->verdict = out_of_memory(executor.work->assignment);
  executor.leaving = true;
  out.emplace_back(Signal{id, true});
}

void Supervisor::dismiss(ExecutorId id, Executor& executor, Time now, Commands& out) {
  if (executor.work && !executor.work->verdict) executor.work->verdict.emplace();
  if (std::exchange(executor.leaving, true)) return;
  executor.kill_at = now + grace_period;
  out.emplace_back(Signal{id, !executor.work});
}

void Supervisor::stop(LeaseId lease, Time now, Commands& out) {
  std::erase_if(waiting_, [&](const Assignment& assignment) {
    if (assignment.lease.id == lease) out.emplace_back(ReportEnd{assignment.lease});
    return assignment.lease.id == lease;
  });
  for (auto& [id, executor] : executors_) {
    if (executor.work && executor.work->assignment.lease.id == lease) dismiss(id, executor, now, out);
  }
}

void Supervisor::on_job_ended(JobId job, Time now, Commands& out) {
  for (auto& [id, executor] : executors_) {
    if (!executor.program.empty() && executor.last_stage.job == job) dismiss(id, executor, now, out);
  }
}

void Supervisor::stop_all(Time now, Commands& out) {
  waiting_.clear();
  for (auto& [id, executor] : executors_) {
    dismiss(id, executor, now, out);
    if (executor.work && !std::exchange(executor.work->disowned, true)) ++disowned_;
  }
}

void Supervisor::on_time(Time now, Commands& out) {
  const bool check_memory = promised_memory_ > 0 && now >= next_memory_check_;
  if (check_memory) next_memory_check_ = now + memory_check_period;
  for (auto& [id, executor] : executors_) {
    auto& work = executor.work;
    if (executor.kill_at && now >= *executor.kill_at) {
      executor.kill_at.reset();
      out.emplace_back(Signal{id, true});
    }
    if (!work && now >= executor.idle_since + idle_lifetime) dismiss(id, executor, now, out);
    if (!work) continue;
    if (!executor.leaving && work->deadline && now >= *work->deadline) {
      const auto limit = format_duration(*work->assignment.time_limit);
      work->verdict = {{}, Ending::failed, "it reached its time limit of " + limit};
      dismiss(id, executor, now, out);
    }
    if (check_memory && stated_memory(work->assignment) > 0) out.emplace_back(CheckMemory{id});
  }
}

std::optional<Time> Supervisor::next_wakeup() const {
  auto next = promised_memory_ > 0 ? next_memory_check_ : Time::max();
  for (const auto& [id, executor] : executors_) {
    const auto due = executor.leaving ? executor.kill_at
                     : executor.work  ? executor.work->deadline
                                      : executor.idle_since + idle_lifetime;
    next = std::min(next, due.value_or(Time::max()));
  }
  return next == Time::max() ? std::nullopt : std::optional(next);
}

std::optional<Time> Supervisor::idle_since() const {
  return leases().empty() ? std::optional(last_work_) : std::nullopt;
}

std::vector<Lease> Supervisor::leases() const {
  std::vector<Lease> leases;
  for (const auto& [id, executor] : executors_) {
    if (executor.work && !executor.work->disowned) leases.push_back(executor.work->assignment.lease);
  }
  for (const auto& assignment : waiting_) leases.push_back(assignment.lease);
  return leases;
}

}  // namespace shoal::worker
