#include "sim/simulation.hpp"

#include <algorithm>
#include <array>

#include "scheduler/health.hpp"
#include "sim/clients.hpp"

namespace shoal::sim {
namespace {

constexpr Duration worker_timeout = 400ms;
/// Faults come within this time, which is about as long as the jobs run.
constexpr Duration stormy_time = 700ms;
constexpr Duration longest_outage = 2 * worker_timeout;
/// A gang may have to wait for a worker that is set aside.
constexpr Duration patience = 2 * scheduler::Health::time_aside;

enum class Mishap {
  drain,
  kill_scheduler,
  kill,
  freeze,
  cut_off,
  part_peers,
  break_link,
  crash,
  stall,
  cancel
};
constexpr std::array mishap_names{
    "drains",          "scheduler kills", "worker kills",     "worker freezes",    "partitions",
    "peer partitions", "broken links",    "executor crashes", "scheduler freezes", "cancellations"};

ClusterConfig config_for(Weather weather) {
  return {.worker_timeout = worker_timeout,
          .preempt_after = weather == Weather::storm ? Duration(50ms) : 1h,
          .reserve_after = 100ms,
          .queues = {{.path = "q0", .guarantee = 0.5}, {.path = "q1", .guarantee = 0.5}}};
}

class Simulation {
 public:
  Simulation(std::uint64_t seed, bool tracing, Tally& tally)
      : world_(seed, tracing),
        tally_(tally),
        weather_(std::array{Weather::drains, Weather::restarts, Weather::storm, Weather::storm,
                            Weather::storm}[world_.below(5)]),
        scheduler_(world_, config_for(weather_), audits_),
        site_{world_, weather_, audits_, scheduler_} {}

  void run() {
    scheduler_.start();
    for (auto count = most_ranks + world_.below(2); count > 0; --count) staying_.push_back(&add_worker());
    for (auto count = 1 + world_.below(3); count > 0; --count) add_job();
    Duration time{};
    for (auto count = 1 + world_.below(8); count > 0; --count) {
      // Faults that come close together are the hardest.
      time = (time + world_.up_to(world_.one_in(2) ? stormy_time : stormy_time / 10)) % stormy_time;
      world_.after(time, [this] { strike(); });
    }

    while (world_.now() < Time(stormy_time)) world_.step();
    run_until(patience, "a job or a drain does not end", [this] { return all_ended(); });
    run_until(10 * worker_timeout, "a worker keeps blocks or tasks of jobs that have ended", [this] {
      return std::ranges::none_of(site_.workers,
                                  [](const auto& entry) { return entry.second->holds_anything(); });
    });
    scheduler_.require_idle();
    bool checked = false;
    scheduler_.process().defer([&] { checked = true; });
    while (!checked) world_.step();

    tally_["steps"] += world_.steps();
    for (const auto& [folder, audit] : audits_)
      ++tally_[audit.succeeded() ? "jobs that succeeded" : "jobs that did not"];
  }

 private:
  void run_until(Duration most, std::string_view otherwise, const std::function<bool()>& holds) {
    for (const Time deadline = world_.now() + most; !holds(); world_.step())
      require(world_.now() < deadline, "{}", otherwise);
  }

  [[nodiscard]] bool all_ended() const {
    return !scheduler_.has_unfinished_jobs() && scheduler_.process().alive() &&
           std::ranges::all_of(clients_, &JobClient::finished) &&
           std::ranges::none_of(leaving_, [](const auto* worker) { return worker->process().alive(); });
  }

  WorkerMachine& add_worker(const std::optional<std::string>& name = {}) {
    const WorkerId id{site_.workers.size() + 1};
    auto worker = std::make_unique<WorkerMachine>(site_, id, name.value_or(fmt::format("w{}", raw(id))),
                                                  1 + world_.below(2));
    return *(site_.workers[id] = std::move(worker));
  }

  void add_job() {
    const auto folder = fmt::format("client{}", audits_.size() + 1);
    Workload workload = draw_workload(world_);
    workload.plan.queue = fmt::format("q{}", world_.below(2));
    trace(folder, workload);
    Audit& audit = audits_.try_emplace(folder, std::move(workload), weather_).first->second;
    if (weather_ != Weather::drains) audit.excuse("has rerun = false");
    if (weather_ == Weather::storm) {
      for (const auto* words :
           {"times; the last time", "what came of the first is already", "after part of it was printed"})
        audit.excuse(words);
    }
    world_.after(world_.up_to(stormy_time / 2), [this, folder] { clients_.emplace_back(site_, folder); });
  }

  void trace(const std::string& folder, const Workload& workload) const {
    for (StageIndex index = 0; const job::Stage& stage : workload.plan.stages) {
      std::string sources;
      for (const StageIndex source : sources_of(stage)) sources += fmt::format(" s{}", source);
      world_.trace("{} {}: reads{}{}{}{}", folder, stage.name, sources, stage.gang ? ", gang" : "",
                   stage.rerun ? "" : ", rerun = false", workload.habits[index++].varies ? ", varies" : "");
    }
  }

  Mishap draw_mishap() {
    if (weather_ == Weather::drains) return Mishap::drain;
    if (weather_ == Weather::restarts) return world_.one_in(3) ? Mishap::drain : Mishap::kill_scheduler;
    return world_.one_in(4) ? Mishap::kill_scheduler : static_cast<Mishap>(world_.below(mishap_names.size()));
  }

  void strike() {
    const Mishap mishap = draw_mishap();
    WorkerMachine*& victim = staying_[world_.below(staying_.size())];
    const Duration outage = world_.up_to(longest_outage);
    const auto* name = mishap_names.at(static_cast<std::size_t>(mishap));
    ++tally_[name];
    world_.trace("one of the {}; if it needs them, {} and {} ms", name, victim->process().name(),
                 outage / 1ms);
    switch (mishap) {
      case Mishap::drain:
        return drain(*std::exchange(victim, &add_worker()));
      case Mishap::kill_scheduler:
        return kill_scheduler();
      case Mishap::kill:
        // When the power fails, nobody is told.
        if (world_.one_in(3)) victim->process().cut_off(longest_outage);
        victim->kill();
        victim = &add_worker(victim->process().name());
        return;
      case Mishap::freeze:
        return victim->process().freeze(outage);
      case Mishap::cut_off:
        if (world_.one_in(2)) victim->cut_off_from_peers(outage);
        return victim->process().cut_off(outage);
      case Mishap::part_peers:
        return victim->cut_off_from_peers(outage);
      case Mishap::break_link:
        return world_.break_links(victim->process());
      case Mishap::crash:
        return victim->crash_an_executor();
      case Mishap::stall:
        return scheduler_.process().freeze(outage);
      case Mishap::cancel:
        if (!clients_.empty()) clients_[world_.below(clients_.size())].cancel();
    }
  }

  void drain(WorkerMachine& worker) {
    leaving_.push_back(&worker);
    // On SIGTERM, a worker does not wait for a scheduler that is down.
    if (weather_ == Weather::restarts || world_.one_in(2)) return drain_by_command(site_, worker);
    worker.drain([&worker] { worker.kill(); });
  }

  void kill_scheduler() {
    if (!scheduler_.process().alive()) return;
    world_.kill(scheduler_.process());
    world_.after(world_.up_to(100ms), [this] { scheduler_.start(); });
  }

  World world_;
  Tally& tally_;
  Weather weather_;
  Audits audits_;
  SchedulerMachine scheduler_;
  Site site_;
  std::deque<JobClient> clients_;
  std::vector<WorkerMachine*> staying_;
  std::vector<WorkerMachine*> leaving_;
};

}  // namespace

void simulate(std::uint64_t seed, bool tracing, Tally& tally) { Simulation(seed, tracing, tally).run(); }

}  // namespace shoal::sim
