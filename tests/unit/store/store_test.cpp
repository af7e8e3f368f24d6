#include "store/store.hpp"

#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "base/units.hpp"
#include "store/database.hpp"
#include "support/errors.hpp"
#include "support/scratch.hpp"

namespace shoal::store {
namespace {

using namespace std::literals;
using test::contains;
using test::error_of;
using Chunks = std::vector<Bytes>;

constexpr auto store_file = "state/state.sqlite";
constexpr JobId first{1};
constexpr JobId second{2};

struct OpenStore {
  void reopen() {
    store.reset();
    store.emplace("state");
  }

  std::vector<std::uint64_t> finished_ids() {
    std::vector<std::uint64_t> ids;
    for (const auto& job : store->finished_jobs()) ids.push_back(raw(job.job));
    return ids;
  }

  /// A timeline is here the journal's entries in a row.
  void apply_with_timelines(const Batch& batch) {
    store->apply(batch, [&](JobId job) {
      Bytes all;
      store->read_journal(job, [&](const Bytes& entry) { all += entry; });
      return all;
    });
  }

  test::Scratch scratch;
  std::optional<Store> store{"state"};
};

TEST_CASE_FIXTURE(OpenStore, "every start has a new epoch") {
  CHECK(store->next_epoch() == Epoch{1});
  reopen();
  CHECK(store->next_epoch() == Epoch{2});
}

TEST_CASE_FIXTURE(OpenStore, "unfinished jobs come back with their journals in order, byte for byte") {
  store->apply({AddJob{second, "bo", ""}, AddJob{first, "ana", "a\0b"s}, AppendJournal{first, "z"}});
  store->apply({AppendJournal{second, "other"}, AppendJournal{first, ""}, AppendJournal{first, "a"}});
  reopen();
  const auto jobs = store->unfinished_jobs();
  REQUIRE(jobs.size() == 2);
  CHECK(jobs[0].job == first);
  CHECK(jobs[0].user == "ana");
  CHECK(jobs[0].submission == "a\0b"s);
  CHECK(jobs[0].journal == Chunks{"z", "", "a"});
  CHECK(jobs[1].journal == Chunks{"other"});
  CHECK(store->highest_job_id() == second);
  CHECK_FALSE(store->finished_job(first));
}

TEST_CASE_FIXTURE(OpenStore, "messages of any size come back aligned for reading in place") {
  store->apply({AddJob{first, "ana", "8 bytes."}, AppendJournal{first, Bytes(24, 'x')}});
  const auto job = store->unfinished_jobs().at(0);
  CHECK(reinterpret_cast<std::uintptr_t>(job.submission.data()) % 8 == 0);
  CHECK(reinterpret_cast<std::uintptr_t>(job.journal.at(0).data()) % 8 == 0);
}

TEST_CASE_FIXTURE(OpenStore, "what was applied survives a kill") {
  store.reset();
  const pid_t child = ::fork();
  if (child == 0) {
    store.emplace("state");
    store->apply({AddJob{first, "ana", "kept"}});
    ::raise(SIGKILL);
  }
  REQUIRE(::waitpid(child, nullptr, 0) == child);
  reopen();
  CHECK(store->unfinished_jobs().at(0).submission == "kept");
}

TEST_CASE_FIXTURE(OpenStore, "a finished job keeps its status and output, and takes no more journal") {
  store->apply({AddJob{first, "ana", "job"}, AppendJournal{first, "entry"}, AppendOutput{first, "out"},
                FinishJob{first, "done"}, AppendJournal{first, "late"}});
  CHECK(store->unfinished_jobs().empty());
  CHECK(store->finished_job(first).value().status == "done");
  CHECK(store->finished_job(first).value().user == "ana");
  CHECK(store->output(first, 0, mib).chunks == Chunks{"out"});
  store.reset();
  CHECK(Database(store_file).number<int>("SELECT count(*) FROM journal") == 0);
}

TEST_CASE_FIXTURE(OpenStore, "a batch that fails changes nothing") {
  const Batch twice{AddWorker{WorkerId{1}, "w"}, AddJob{first, "ana", ""}, AddJob{first, "bo", ""}};
  CHECK(contains(error_of([&] { store->apply(twice); }), store_file));
  CHECK(store->workers().empty());
  CHECK(store->highest_job_id() == JobId{0});
  store->apply({AddJob{first, "ana", ""}});
  CHECK(store->unfinished_jobs().size() == 1);
}

TEST_CASE_FIXTURE(OpenStore, "workers are added, replaced and removed by ids of all 64 bits") {
  constexpr WorkerId large{~std::uint64_t{0}};
  store->apply({AddWorker{large, "old"}, AddWorker{WorkerId{7}, "gone"}, AddWorker{WorkerId{9}, "nine"},
                AddWorker{large, "new"}, RemoveWorker{WorkerId{7}}});
  const auto workers = store->workers();
  REQUIRE(workers.size() == 2);
  CHECK(workers[0].name == "nine");
  CHECK(workers[1].worker == large);
  CHECK(workers[1].name == "new");
}

TEST_CASE_FIXTURE(OpenStore, "output is paged within the limit, but a page has at least one chunk") {
  store->apply({AddJob{first, "ana", ""}, AddJob{second, "bo", ""}, AppendOutput{first, "aa"},
                AppendOutput{second, "other"}, AppendOutput{first, "bb"}, AppendOutput{first, "too long"}});
  auto page = store->output(first, 0, 4);
  CHECK(page.chunks == Chunks{"aa", "bb"});
  page = store->output(first, page.next, 4);
  CHECK(page.chunks == Chunks{"too long"});
  page = store->output(first, page.next, 4);
  CHECK(page.chunks.empty());

  store->apply({AppendOutput{first, "anew"}});
  CHECK(store->output(first, page.next, 4).chunks == Chunks{"anew"});
  CHECK(store->output(second, 0, mib).chunks == Chunks{"other"});
}

TEST_CASE_FIXTURE(OpenStore, "logs are filtered by stage and task") {
  const std::vector<LogChunk> all{{"map", 0, 0, "a"}, {"map", 1, 2, "b"}, {"reduce", 1, 0, "c"}};
  store->apply({AddJob{first, "ana", ""}, AppendLog{first, all[0]}, AppendLog{first, all[1]},
                AppendLog{first, all[2]}, AppendLog{second, all[0]}});
  CHECK(store->logs(first, {.stage = "map"}, 0, mib).chunks == std::vector{all[0], all[1]});
  CHECK(store->logs(first, {.task = 1}, 0, mib).chunks == std::vector{all[1], all[2]});
  CHECK(store->logs(first, {.stage = "map", .task = 1}, 0, mib).chunks == std::vector{all[1]});
  CHECK(store->logs(first, {}, 0, mib).chunks == all);
  CHECK(store->logs(second, {}, 0, mib).chunks.empty());
}

TEST_CASE_FIXTURE(OpenStore, "pruning goes by the time of finishing, and spares unfinished jobs and ids") {
  for (std::uint64_t id = 1; id <= 5; ++id) {
    store->apply({AddJob{JobId{id}, "ana", ""}, AppendOutput{JobId{id}, "out"}, AppendLog{JobId{id}, {}}});
    if (id > 1) store->apply({FinishJob{JobId{id}, "done", WallTime{10h - id * 1h}}});
  }
  store->apply({Prune{.keep = 100, .before = WallTime{6h}}});
  CHECK(finished_ids() == std::vector<std::uint64_t>{2, 3, 4});
  store->apply({Prune{.keep = 1}});
  CHECK(finished_ids() == std::vector<std::uint64_t>{2});
  CHECK(store->output(JobId{3}, 0, mib).chunks.empty());
  CHECK(store->logs(JobId{3}, {}, 0, mib).chunks.empty());
  CHECK(store->unfinished_jobs().size() == 1);
  CHECK(store->highest_job_id() == JobId{5});
}

TEST_CASE_FIXTURE(OpenStore, "only the owner may read the store's files") {
  using std::filesystem::perms;
  store->next_epoch();
  for (const auto& entry : std::filesystem::directory_iterator("state")) {
    CHECK(entry.status().permissions() == (perms::owner_read | perms::owner_write));
  }
}

TEST_CASE_FIXTURE(OpenStore, "a second scheduler on the folder is refused") {
  CHECK(contains(error_of([] { Store{"state"}; }), "another scheduler is using the folder \"state\""));
}

TEST_CASE_FIXTURE(OpenStore, "a store of the first format opens with its jobs, and then takes users") {
  store->apply({AddJob{first, "ana", "plan"}, AppendJournal{first, "entry"}});
  store.reset();
  Database(store_file).run_script(R"(DROP TABLE users; DROP TABLE spared_workers; DROP TABLE drained_workers;
                                     DROP TABLE kept_submissions; DROP TABLE timelines; DROP TABLE former_workers;
                                     ALTER TABLE counters DROP commits; PRAGMA user_version = 1)");
  std::filesystem::remove(store_file + "-commits"s);
  reopen();
  CHECK(store->unfinished_jobs().at(0).journal == std::vector<Bytes>{"entry"});
  const User user{"ana", "nobody", ~std::uint64_t{}};
  store->apply({user, FinishJob{first, "status", {}, true}});
  reopen();
  CHECK(store->users() == std::vector{user});
  CHECK(store->kept_submission(first) == "plan");
}

TEST_CASE_FIXTURE(OpenStore, "a store of the second format opens, and its unfinished jobs get timelines") {
  store->apply({AddJob{first, "ana", "plan"}, FinishJob{first, "status"}, AddJob{second, "ana", "plan"},
                AppendJournal{second, "old"}, AddWorker{WorkerId{7}, "w"}});
  store.reset();
  Database(store_file)
      .run_script(
          "DROP TABLE timelines; DROP TABLE former_workers; ALTER TABLE counters DROP commits; PRAGMA "
          "user_version = 2");
  std::filesystem::remove(store_file + "-commits"s);
  reopen();
  apply_with_timelines(
      {RemoveWorker{WorkerId{7}}, AppendJournal{second, "new"}, FinishJob{second, "status"}});
  reopen();
  CHECK(finished_ids() == std::vector<std::uint64_t>{1, 2});
  CHECK_FALSE(store->timeline(first));
  CHECK(store->timeline(second) == "oldnew");
}

TEST_CASE_FIXTURE(OpenStore, "a timeline is made of the whole journal, and is pruned with its job") {
  apply_with_timelines(
      {AddJob{first, "ana", "plan"}, AddJob{second, "ana", "plan"}, AppendJournal{first, "a"}});
  CHECK_FALSE(store->timeline(first));
  apply_with_timelines({AppendJournal{second, "x"}, AppendJournal{first, "b"}, FinishJob{first, "status"}});
  CHECK(store->timeline(first) == "ab");
  store->apply({Prune{}});
  CHECK_FALSE(store->timeline(first));
}

TEST_CASE_FIXTURE(OpenStore, "a worker's name outlasts it only for the jobs that may have run on it") {
  const WorkerId early{7};
  const WorkerId late{~std::uint64_t{}};
  store->apply({AddWorker{early, "early"}, AddWorker{late, "late"}, AddJob{first, "ana", ""},
                RemoveWorker{early}, AddJob{second, "ana", ""}});
  CHECK(store->worker_name(early) == "early");
  CHECK(store->worker_name(late) == "late");
  store->apply({FinishJob{first, "status"}, RemoveWorker{late}});
  CHECK_FALSE(store->worker_name(early));
  CHECK(store->worker_name(late) == "late");
}

TEST_CASE_FIXTURE(OpenStore, "a store that cannot be used is reported and left as it is") {
  store->apply({AddJob{first, "ana", Bytes(100 * kib, 'x')}});
  store.reset();
  std::string clue = "is damaged";
  SUBCASE("newer") {
    Database(store_file).run_script("PRAGMA user_version = 1000");
    clue = "use a newer Shoal";
  }
  SUBCASE("another program's") { Database(store_file).run_script("PRAGMA user_version = 0"); }
  SUBCASE("overwritten") { test::write_text(store_file, Bytes(8 * kib, '?')); }
  SUBCASE("cut short") { std::filesystem::resize_file(store_file, 50 * kib); }
  SUBCASE("emptied") { std::filesystem::resize_file(store_file, 0); }
  const auto before = read_file(store_file, mib);
  CHECK(contains(error_of([&] { reopen(); }), clue));
  CHECK(read_file(store_file, mib) == before);
}

TEST_CASE_FIXTURE(OpenStore, "a store that has lost its log is reported, until its keeper accepts the loss") {
  store->apply({AddJob{first, "ana", "plan"}});
  reopen();
  store->apply({AddJob{second, "ana", "plan"}});
  std::filesystem::create_directory("copy");
  for (const std::string name : {"state.sqlite", "state.sqlite-commits"})
    std::filesystem::copy_file("state/" + name, "copy/" + name);
  CHECK(contains(error_of([] { Store{"copy"}; }), "has 1 of its 2 commits"));
  std::filesystem::remove("copy/state.sqlite-commits");
  CHECK(Store("copy").unfinished_jobs().size() == 1);
}

TEST_CASE_FIXTURE(OpenStore, "a full disk is named, and the store works once there is room") {
  store.reset();
  Database database(store_file);
  const auto grow = [&] {
    database.transact([&] { database.run("INSERT INTO workers VALUES (1, ?)", Bytes(mib, 'x')); });
  };
  database.run_script("PRAGMA max_page_count = 50");
  CHECK(contains(error_of(grow), "the disk is full"));
  database.run_script("PRAGMA max_page_count = 5000");
  CHECK(error_of(grow) == "no error");
}

}  // namespace
}  // namespace shoal::store
