#include "unit/scheduler/rig.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>

#include "base/overloaded.hpp"
#include "base/units.hpp"

namespace shoal::test {

job::Stage stage_of(std::string name, std::uint32_t tasks, const std::vector<StageIndex>& inputs) {
  std::vector<job::BlockInput> source;
  source.reserve(inputs.size());
  for (const auto input : inputs) source.push_back({input, job::BlockInput::Mode::whole});
  return {.name = std::move(name), .work = job::Chain{source}, .width = {.tasks = tasks}};
}

job::Stage printing(job::Stage stage) {
  std::get<job::Chain>(stage.work).sink = job::ToTerminal{};
  return stage;
}

job::Stage ganged(job::Stage stage, std::uint32_t retries) {
  stage.gang = true;
  stage.retries = retries;
  return stage;
}

job::Stage with_command(job::Stage stage) {
  std::get<job::Chain>(stage.work).steps.push_back({.action = job::Command{{"true"}}});
  return stage;
}

Rig::Rig(job::Plan plan, int worker_count) : plan_(std::move(plan)) {
  core_.emplace(ClusterConfig{}, Epoch{epoch_});
  for (int i = 0; i < worker_count; ++i) add_worker();
  core_->admit({job, "user", plan_}, {});
  core_->start(job, commands_);
  settle();
}

WorkerOffer Rig::offer_of(WorkerId worker) {
  return {worker, "w" + std::to_string(raw(worker)), {}, {{"cpu", whole_unit}, {"memory", gib}}};
}

WorkerId Rig::add_worker() {
  workers.push_back(WorkerId{++last_worker_});
  core_->add_worker(offer_of(workers.back()), {});
  settle();
  return workers.back();
}

void Rig::lose_worker(WorkerId worker) {
  std::erase(workers, worker);
  std::erase_if(leases, [&](const Lease& lease) { return lease.worker == worker; });
  std::erase_if(blocks_, [&](const auto& entry) { return entry.first.first == worker; });
  core_->lose_worker(worker, commands_);
  settle();
}

void Rig::cancel() {
  core_->cancel(job, commands_);
  settle();
}

void Rig::send_card(const Lease& lease) {
  core_->on_card({lease, std::to_string(lease.tasks.first)}, commands_);
  settle();
}

void Rig::restart(std::size_t unstored) {
  const auto stored = journal_.size() - std::min(unstored, journal_.size());
  // Workers may also repeat a report that was stored and not yet acknowledged.
  const std::vector resent(
      journal_.begin() + std::max<std::ptrdiff_t>(static_cast<std::ptrdiff_t>(stored) - 1, 0),
      journal_.end());
  journal_.resize(stored);
  std::erase_if(printed_before_, [&](const auto& entry) {
    if (entry.first >= stored) printed.resize(std::min(printed.size(), entry.second));
    return entry.first >= stored;
  });

  core_.emplace(ClusterConfig{}, Epoch{++epoch_});
  core_->await(workers, job, Time::max());
  core_->admit({job, "user", plan_}, {});
  for (const auto& entry : journal_) core_->replay(job, entry);
  core_->start(job, commands_);
  for (const auto worker : workers) {
    REQUIRE(core_->add_worker(offer_of(worker), {}));
    for (const auto& entry : resent) {
      const auto* report = std::get_if<Report>(&entry);
      if (report != nullptr && report->lease.worker == worker && core_->catch_up(*report))
        journal_.push_back(entry);
    }
    for (const auto& lease : leases) {
      if (lease.worker == worker) core_->adopt(lease, commands_);
    }
    core_->recall(job, worker, commands_);
  }
  settle();
}

std::variant<std::uint64_t, WorkerId> Rig::input_of(const Lease& lease) const {
  std::uint64_t sum = 0;
  for (const auto& source : briefs[brief_of_.at(lease.id)].sources) {
    for (const auto& output : source.outputs) {
      const auto held = blocks_.find({output.worker, {output.lease, output.tasks.range.first}});
      if (held == blocks_.end()) return output.worker;
      sum = std::accumulate(held->second.results.begin(), held->second.results.end(), sum);
    }
  }
  return sum;
}

void Rig::finish(std::size_t position, Ending ending) {
  const auto lease = leases.at(position);
  leases.erase(leases.begin() + static_cast<std::ptrdiff_t>(position));
  Report report{lease, lease.tasks.first, stopped.contains(lease.id) ? Ending::stopped : ending};
  const auto* chain = std::get_if<job::Chain>(&plan_.stages[lease.stage.index].work);
  const auto input = chain == nullptr ? std::uint64_t{} : input_of(lease);
  if (report.ending != Ending::finished) {
    if (report.ending != Ending::stopped || stops_come_from_outside)
      report.failure = Error(Fault::failed, "it went wrong");
  } else if (const auto* holder = std::get_if<WorkerId>(&input)) {
    report.ending = Ending::input_lost;
    report.lost_holder = *holder;
  } else {
    Held held{lease.stage.index};
    for (; report.done_end < lease.tasks.end; ++report.done_end) {
      // A gang's leases are numbered in a row, so its ranks share their whim.
      const auto attempt = raw(lease.id) - (plan_.stages[lease.stage.index].gang ? lease.tasks.first : 0);
      const std::uint64_t whim = varies(lease.stage.index) ? attempt : 0;
      held.results.push_back(1'000'003 * (std::get<std::uint64_t>(input) + whim + 1) + report.done_end);
      report.checksum += held.results.back();
    }
    report.output_bytes = lease.tasks.size();
    report.busy = task_time * lease.tasks.size();
    blocks_[{lease.worker, {lease.id, lease.tasks.first}}] = std::move(held);
  }
  if (core_->on_report(report, commands_)) journal_.emplace_back(report);
  settle();
}

void Rig::run(const std::function<bool()>& until) {
  while (!leases.empty() && !(until && until())) finish(0);
}

void Rig::settle() {
  for (core_->run_round({}, commands_); !commands_.empty(); core_->run_round({}, commands_)) {
    for (const auto& command : std::exchange(commands_, {})) carry_out(command);
  }
}

void Rig::carry_out(const Command& command) {
  const auto on_grant = [&](const Grant& grant) {
    const auto& lease = grant.lease;
    const auto brief = std::ranges::find(briefs.rbegin(), briefs.rend(), lease.stage, &Brief::stage);
    brief_of_[lease.id] = briefs.rend() - brief - 1;
    leases.push_back(lease);
    granted.push_back(lease);
  };
  const auto on_brief = [&](const Brief& brief) {
    check_gangs(brief);
    briefs.push_back(brief);
  };
  const auto on_release = [&](const Release& release) {
    std::erase_if(blocks_, [&](const auto& entry) {
      return entry.first.first == release.worker &&
             release.stage.value_or(entry.second.stage) == entry.second.stage;
    });
  };
  const auto on_record = [&](const Record& record) {
    if (std::holds_alternative<PrintPosition>(record.entry)) {
      printed_before_[journal_.size()] = unrecorded_.front();
      unrecorded_.pop_front();
    }
    std::visit([&](const auto& entry) { journal_.emplace_back(entry); }, record.entry);
  };
  std::visit(
      Overloaded{on_grant, on_release, on_record, on_brief,
                 [&](const Roster& roster) { rosters.push_back(roster); },
                 [&](const Stop& stop) { stopped.insert(stop.lease); },
                 [&](const Pull& pull) { answer(pull); }, [&](const JobEnded& end) { ended = end.status; },
                 [&](const AwaitStore&) { awaited_entries_ = journal_.size(); }, [](const auto&) {}},
      command);
}

void Rig::check_gangs(const Brief& brief) const {
  if (brief.gang) {
    REQUIRE(brief.gang->workers.size() == brief.tasks);
    for (const auto& lease : leases) {
      // A restarted scheduler stops the leases that it does not adopt, and does not wait for them.
      const bool disowned = stopped.contains(lease.id) && raw(lease.id) >> 40 < epoch_;
      REQUIRE((lease.stage != brief.stage || disowned));
    }
  }
  for (const auto& source : brief.sources) {
    if (!plan_.stages[source.stage].gang) continue;
    REQUIRE(source.outputs.size() == source.tasks);
    for (const auto& output : source.outputs)
      REQUIRE(raw(output.lease) - output.tasks.range.first == raw(source.outputs.front().lease));
  }
}

void Rig::answer(const Pull& pull) {
  if (std::ranges::count(workers, pull.worker) == 0) return;
  const auto held = blocks_.find({pull.worker, pull.request.outputs.front()});
  const auto results = held == blocks_.end() ? std::vector<std::uint64_t>{} : held->second.results;
  const Pulled pulled{
      job, pull.worker, pull.id, {.finished_outputs = 1, .problem = results.empty() ? "gone" : ""}};
  if (!core_->on_pulled(pulled, commands_)) return;
  unrecorded_.push_back(printed.size());
  printed.insert(printed.end(), results.begin(), results.end());
  core_->on_printed(job, commands_);
}

}  // namespace shoal::test
