#include "simulator/simulation.hpp"

#include <numeric>
#include <unordered_set>

#include "base/error.hpp"
#include "placement/allocator.hpp"
#include "placement/prefetch.hpp"
#include "simulator/agenda.hpp"
#include "simulator/meters.hpp"

namespace shoal::simulator {
namespace {

using placement::DemandId;

/// SplitMix64. A task's length depends only on the seed and on which task it is, so that two configurations
/// are compared on the same work.
std::uint64_t mix(std::uint64_t state, std::uint64_t index) {
  std::uint64_t bits = state + (index + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

/// A stage whose demand exists.
struct alignas(2 * placement::cache_line_bytes) OpenStage {
  // The end of a task touches only these, which share a cache line.
  const Meters::Request* request = nullptr;
  Meters::Queue queue = 0;
  std::uint32_t job = 0;
  std::uint32_t waiting = 0;
  std::uint32_t running = 0;
  Duration time_limit = Duration::max();
  Duration ready{};
  double busy_seconds = 0;
  double elapsed_seconds = 0;

  const Stage* stage = nullptr;
  TaskRun run;  ///< What is left of the present one.
  Duration resolution{};
  std::uint64_t seed = 0;
  std::uint32_t choices = 1;
  std::uint32_t drawn = 0;
  std::uint32_t next_run = 0;
  std::unique_ptr<std::vector<Duration>>
      preempted;  ///< The lengths of the tasks that must run again, if any.

  /// Makes every task wait.
  void rewind() {
    run.tasks = drawn = next_run = waiting = 0;
    busy_seconds = elapsed_seconds = 0;
    for (const TaskRun& each : stage->runs) waiting += each.tasks;
  }

  /// A range has 100 to 1,000 steps, each a power of ten. Finer ones would only split the rounds.
  void begin_run() {
    run = stage->runs[next_run++];
    resolution = Duration(1);
    while ((run.longest - run.shortest) / resolution > 1000) resolution *= 10;
    choices = static_cast<std::uint32_t>((run.longest - run.shortest) / resolution + 1);
  }

  Duration next_length() {
    if (preempted && !preempted->empty()) {
      const Duration length = preempted->back();
      preempted->pop_back();
      return length;
    }
    if (run.tasks == 0) begin_run();
    --run.tasks;
    return run.shortest + resolution * static_cast<std::int64_t>((mix(seed, drawn++) >> 32) * choices >> 32);
  }
};

static_assert(sizeof(OpenStage) == 2 * placement::cache_line_bytes);

struct OpenJob {
  placement::JobHandle handle{};
  std::uint32_t next_stage = 0;
  std::uint32_t open_stages = 0;
};

std::shared_ptr<const placement::Snapshot> add_nodes(placement::Allocator& allocator,
                                                     const Scenario& scenario) {
  std::uint32_t number = 0;
  for (const NodeGroup& group : scenario.nodes) {
    for (std::uint32_t copy = 0; copy < group.count; ++copy) {
      group.where.blame(
          [&] { allocator.add_node(fmt::format("node-{}", ++number), group.resources, group.labels, {}); });
    }
  }
  return allocator.snapshot();
}

class Simulation {
 public:
  explicit Simulation(const Scenario& scenario)
      : scenario_(scenario),
        allocator_(scenario.config),
        cluster_(add_nodes(allocator_, scenario)),
        meters_(*cluster_),
        jobs_(scenario.jobs.size()),
        arrivals_(scenario.jobs.size()) {
    std::iota(arrivals_.begin(), arrivals_.end(), 0);
    std::ranges::stable_sort(arrivals_, {}, [&](std::uint32_t job) { return scenario.jobs[job].submit; });
    report_.jobs.reserve(scenario.jobs.size());
    for (const Job& job : scenario.jobs) {
      report_.jobs.push_back({.name = job.name,
                              .queue = job.spec.queue.empty() ? std::string(default_queue) : job.spec.queue,
                              .user = job.spec.user,
                              .submit = job.submit,
                              .where = job.where});
    }
  }

  Report run() && {
    std::vector<RunningTask> ending;
    while (const auto next = next_event()) {
      now_ = *next;
      if (now_ > 2 * longest_time)
        fail(Fault::invalid, "the simulation runs past 160 years; shorten the jobs or add nodes");
      agenda_.take_ending(now_, ending);
      visit_with_stages(ending, placement::cache_line_bytes, [&](const RunningTask& task) { end(task); });
      for (; next_arrival() == now_; ++arrived_) submit(arrivals_[arrived_]);
      decide();
    }
    for (std::size_t job = 0; job < jobs_.size(); ++job) {
      if (report_.jobs[job].finish) continue;
      const std::string lines = allocator_.explain(jobs_[job].handle);
      report_.jobs[job].stuck = lines.substr(0, lines.find('\n'));
    }
    meters_.finish(report_);
    summarise(report_);
    return std::move(report_);
  }

 private:
  [[nodiscard]] Duration next_arrival() const {
    return arrived_ < arrivals_.size() ? report_.jobs[arrivals_[arrived_]].submit : Duration::max();
  }

  [[nodiscard]] std::optional<Duration> next_event() const {
    const Duration next = std::min({next_arrival(), agenda_.next_end().value_or(Duration::max()),
                                    allocator_.next_wakeup().value_or(Time::max()).time_since_epoch()});
    if (next == Duration::max()) return {};
    return next;
  }

  /// Visits tasks or grants, and meanwhile loads that much of the stages of the next few.
  template <class Item, class Visit>
  void visit_with_stages(const std::vector<Item>& items, std::size_t bytes, Visit visit) {
    constexpr std::size_t ahead = 8;
    for (std::size_t index = 0; index < items.size() + ahead; ++index) {
      if (index < items.size()) placement::prefetch(&stages_[raw(items[index].demand)], bytes);
      if (index >= ahead) visit(items[index - ahead]);
    }
  }

  void meter(const OpenStage& stage, int more_running, std::int64_t more_waiting) {
    if (std::exchange(report_.makespan, now_) != now_) meters_.advance(now_);
    meters_.add(stage.queue, *stage.request, more_running, more_waiting);
  }

  void submit(std::uint32_t index) {
    const Job& job = scenario_.jobs[index];
    try {
      jobs_[index].handle = allocator_.add_job(job.spec, Time(now_));
    } catch (const Error& error) {
      job.where.refuse("{}", error.what());
    }
    open_next_step(index);
  }

  void open_next_step(std::uint32_t index) {
    OpenJob& job = jobs_[index];
    const std::vector<Stage>& stages = scenario_.jobs[index].stages;
    if (job.next_stage == stages.size()) {
      allocator_.remove_job(job.handle);
      report_.jobs[index].finish = now_;
      return;
    }
    const std::uint32_t step = stages[job.next_stage].step;
    for (; job.next_stage < stages.size() && stages[job.next_stage].step == step; ++job.next_stage) {
      open(index, stages[job.next_stage], mix(mix(scenario_.seed, index), job.next_stage));
      ++job.open_stages;
    }
  }

  void open(std::uint32_t job, const Stage& stage, std::uint64_t seed) {
    const DemandId demand = allocator_.add_demand(jobs_[job].handle, stage.demand);
    if (raw(demand) >= stages_.size()) stages_.resize(raw(demand) + 1);
    const auto [request, is_new] = requests_.try_emplace(stage.demand.resources);
    if (is_new) {
      const Resources amounts = cluster_->types.lookup(request->first).value_or(Resources{});
      request->second = {amounts, amounts.types()};
    }
    OpenStage& state = stages_[raw(demand)];
    state = {.request = &request->second,
             .queue = meters_.find(report_.jobs[job].queue),
             .job = job,
             .time_limit = stage.demand.time_limit.value_or(Duration::max()),
             .ready = now_,
             .stage = &stage,
             .seed = seed};
    state.rewind();
    allocator_.set_waiting(demand, state.waiting);
    meter(state, 0, state.waiting);
  }

  void decide() {
    do {
      decisions_.clear();
      allocator_.run_round(Time(now_), decisions_);
      visit_with_stages(decisions_.grants, sizeof(OpenStage),
                        [&](const placement::Grant& grant) { start(grant); });
      if (!decisions_.preemptions.empty()) preempt();
    } while (!decisions_.preemptions.empty());
  }

  [[gnu::flatten]] void start(const placement::Grant& grant) {
    OpenStage& stage = stages_[raw(grant.demand)];
    if (stage.drawn == 0 && !report_.jobs[stage.job].start) report_.jobs[stage.job].start = now_;
    const Duration length = stage.next_length();
    agenda_.add({now_ + std::min(length, stage.time_limit), length, grant.slot, grant.demand});
    --stage.waiting;
    ++stage.running;
    ++report_.placements;
    meter(stage, 1, -1);
  }

  void end(const RunningTask& task) {
    OpenStage& stage = stages_[raw(task.demand)];
    allocator_.release(task.slot);
    meter(stage, -1, 0);
    if (task.length > stage.time_limit) ++report_.jobs[stage.job].timeouts;
    stage.busy_seconds += to_seconds(std::min(task.length, stage.time_limit));
    stage.elapsed_seconds += to_seconds(now_ - stage.ready);
    if (--stage.running > 0 || stage.waiting > 0) return;

    allocator_.remove_demand(task.demand);
    report_.jobs[stage.job].busy_seconds += stage.busy_seconds;
    report_.jobs[stage.job].elapsed_seconds += stage.elapsed_seconds;
    if (--jobs_[stage.job].open_stages == 0) open_next_step(stage.job);
  }

  /// Tasks stop as soon as they are asked to, and lose their work. A gang starts again whole.
  void preempt() {
    std::unordered_set<placement::SlotId> slots;
    for (const placement::Preemption& preemption : decisions_.preemptions) slots.insert(preemption.slot);
    for (const RunningTask& task : agenda_.take_if([&](auto& other) { return slots.contains(other.slot); })) {
      OpenStage& stage = stages_[raw(task.demand)];
      const std::uint32_t waited = stage.waiting;
      allocator_.release(task.slot);
      ++report_.jobs[stage.job].preemptions;
      --stage.running;
      if (!stage.stage->demand.gang) {
        if (!stage.preempted) stage.preempted = std::make_unique<std::vector<Duration>>();
        stage.preempted->push_back(task.length);
        ++stage.waiting;
      } else if (stage.running == 0) {
        stage.rewind();
      }
      allocator_.set_waiting(task.demand, stage.waiting);
      meter(stage, -1, stage.waiting - waited);
    }
  }

  const Scenario& scenario_;
  placement::Allocator allocator_;
  std::shared_ptr<const placement::Snapshot> cluster_;
  Meters meters_;
  Agenda agenda_;
  placement::Decisions decisions_;
  std::vector<OpenJob> jobs_;
  std::vector<OpenStage> stages_;  ///< By `DemandId`.
  std::map<NamedResources, Meters::Request> requests_;
  std::vector<std::uint32_t> arrivals_;  ///< The jobs, in the order of their submission.
  std::size_t arrived_ = 0;
  Duration now_{};
  Report report_;
};

}  // namespace

Report simulate(const Scenario& scenario) { return Simulation(scenario).run(); }

}  // namespace shoal::simulator
