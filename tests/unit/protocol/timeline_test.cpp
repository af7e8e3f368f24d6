#include "protocol/timeline.hpp"

#include <doctest/doctest.h>

#include "wire/lease_codec.hpp"

namespace shoal::protocol {
namespace {

using namespace std::literals;
using Outcome = msg::Timeline::Outcome;

struct Journal {
  static Lease lease_of(TaskRange tasks) { return {LeaseId{1}, {JobId{1}, 2}, WorkerId{3}, tasks}; }

  /// Its first task is the slowest, and takes half the time.
  void report(TaskRange tasks, TaskIndex done_end, Ending ending, Duration from, Duration to,
              const std::string& error = {}) {
    builder.add(Frame::encode(arenas, error.size(), [&](msg::Message::Builder out) {
      auto report = out.initReport();
      wire::encode_lease(lease_of(tasks), report.initLease());
      report.setDoneEnd(done_end);
      report.setEnding(static_cast<msg::Report::Ending>(ending));
      report.setEndedUnixNanoseconds(to.count());
      report.setBusyNanoseconds((to - from).count());
      report.setSlowestTask(tasks.first);
      report.setSlowestNanoseconds((to - from).count() / 2);
      report.setOutputBytes(10);
      if (!error.empty()) blocks::encode_failure({Fault::failed, error}, report.initFailure());
    }));
  }

  void running(TaskRange tasks) {
    const auto status = Frame::encode(arenas, 0, [](msg::Message::Builder out) { out.initJobStatus(); });
    const std::vector<scheduler::OpenLease> leases{{lease_of(tasks), Time::clock::now()}};
    builder.add_running(encode_live_timeline(arenas, status, leases)->getTimeline());
  }

  capnp::List<msg::Timeline::Run>::Reader finish() {
    result = std::move(builder).finish(arenas, [](WorkerId worker) { return std::to_string(raw(worker)); });
    return result->getTimeline().getRuns();
  }

  Arenas arenas;
  TimelineBuilder builder;
  Frame result;
};

TEST_CASE_FIXTURE(Journal, "the reports of one lease make one run") {
  report({4, 9}, 6, Ending::none, 10s, 14s);
  report({6, 9}, 7, Ending::failed, 14s, 15s, "jammed");
  const auto runs = finish();
  REQUIRE(runs.size() == 1);
  CHECK(TaskRange{runs[0].getFirstTask(), runs[0].getDoneEnd()} == TaskRange{4, 7});
  CHECK(Duration(runs[0].getStartedUnixNanoseconds()) == 10s);
  CHECK(Duration(runs[0].getNanoseconds()) == 5s);
  CHECK(runs[0].getSlowestTask() == 4);
  CHECK(runs[0].getOutputBytes() == 20);
  CHECK(runs[0].getOutcome() == Outcome::FAILED);
  CHECK(view(runs[0].getError()) == "jammed");
  CHECK(view(result->getTimeline().getWorkers()[0].getName()) == "3");
}

TEST_CASE_FIXTURE(Journal, "a running lease is shown once, however far the journal has got with it") {
  running({4, 9});
  report({4, 9}, 6, Ending::none, 10s, 14s);
  auto outcome = Outcome::RUNNING;
  TaskIndex done_end = 6;
  SUBCASE("it goes on") {}
  SUBCASE("it has ended meanwhile") {
    report({6, 7}, ++done_end, Ending::finished, 14s, 15s);
    outcome = Outcome::SUCCEEDED;
  }
  const auto runs = finish();
  REQUIRE(runs.size() == 1);
  CHECK(runs[0].getOutcome() == outcome);
  CHECK(TaskRange{runs[0].getFirstTask(), runs[0].getDoneEnd()} == TaskRange{4, done_end});
  CHECK(Duration(runs[0].getStartedUnixNanoseconds()) == 10s);
}

TEST_CASE_FIXTURE(Journal, "past its limit, a timeline keeps the failures and the longest runs") {
  builder = TimelineBuilder(3);
  report({0, 1}, 0, Ending::crashed, 1s, 1s);
  for (TaskIndex task = 1; task < 10; ++task)
    report({task, task + 1}, task + 1, Ending::finished, task * 100s, task * 100s + (task % 5) * 1s);
  std::vector<TaskIndex> kept;
  for (const auto run : finish()) kept.push_back(run.getFirstTask());
  CHECK(kept == std::vector<TaskIndex>{0, 4, 9});
  CHECK(result->getTimeline().getOmittedRuns() == 7);
}

TEST_CASE_FIXTURE(Journal, "a timeline keeps the starts of the first errors") {
  const std::string error(2 * TimelineBuilder::max_error_bytes, 'e');
  for (TaskIndex task = 0; task <= TimelineBuilder::max_errors; ++task)
    report({task, task + 1}, task, Ending::failed, 1s + task * 1s, 1h, error);
  const auto runs = finish();
  CHECK(runs[TimelineBuilder::max_errors - 1].getError().size() == TimelineBuilder::max_error_bytes);
  CHECK(runs[TimelineBuilder::max_errors].getOutcome() == Outcome::FAILED);
  CHECK_FALSE(runs[TimelineBuilder::max_errors].hasError());
}

TEST_CASE_FIXTURE(Journal, "reports with no time or an impossible one give no run of negative length") {
  report({0, 1}, 1, Ending::finished, -1s, 0s);
  report({1, 2}, 2, Ending::finished, 5s, 2s);
  report({2, 3}, 3, Ending::finished, 0s, Duration::max());
  const auto runs = finish();
  REQUIRE(runs.size() == 2);
  for (const auto run : runs) CHECK(run.getNanoseconds() >= 0);
}

}  // namespace
}  // namespace shoal::protocol
