#include <fmt/core.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

#include "cluster/cluster.hpp"

namespace shoal::test {
namespace {

constexpr auto no_space = "No space left on device";

// UBSan opens a pipe to check a pointer, and calls the pointer bad if it cannot.
#ifdef __SANITIZE_ADDRESS__
constexpr bool needs_spare_descriptors = true;
#else
constexpr bool needs_spare_descriptors = false;
#endif

/// Gives this process and its later children mounts of their own. Many containers forbid that.
bool can_mount() {
  static const bool allowed = [] {
    const auto user = ::geteuid();
    const auto group = ::getegid();
    if (::unshare(user == 0 ? CLONE_NEWNS : CLONE_NEWNS | CLONE_NEWUSER) < 0) return false;
    if (user != 0) {
      std::ofstream("/proc/self/setgroups") << "deny";
      std::ofstream("/proc/self/uid_map") << fmt::format("{0} {0} 1", user);
      std::ofstream("/proc/self/gid_map") << fmt::format("{0} {0} 1", group);
    }
    return ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0;
  }();
  if (!allowed) MESSAGE("skipped: this machine allows no private mounts");
  return allowed;
}

class SmallDisk {
 public:
  explicit SmallDisk(std::string folder) : folder_(std::move(folder)) {
    std::filesystem::create_directories(folder_);
    checked(::mount("none", folder_.c_str(), "tmpfs", 0, "size=2m,mode=700"), "cannot mount");
  }
  ~SmallDisk() { ::umount2(folder_.c_str(), MNT_DETACH); }
  SmallDisk(const SmallDisk&) = delete;
  SmallDisk& operator=(const SmallDisk&) = delete;

  void enlarge() const {
    checked(::mount(nullptr, folder_.c_str(), nullptr, MS_REMOUNT, "size=64m"), "cannot mount");
  }

 private:
  std::string folder_;
};

/// Returns the limit that the process had.
rlim_t limit_descriptors(const Process& process, rlim_t count) {
  rlimit limit{};
  checked(::prlimit(process.pid(), RLIMIT_NOFILE, nullptr, &limit), "cannot read a limit");
  const auto before = std::exchange(limit.rlim_cur, count);
  checked(::prlimit(process.pid(), RLIMIT_NOFILE, &limit, nullptr), "cannot set a limit");
  return before;
}

TEST_CASE("a full disk under the output fails the job, and the old output stays") {
  if (!can_mount()) return;
  const auto site = either_site();
  // Workers have started by now, but they share this process's mounts.
  const SmallDisk disk(site->aside("work/disk"));
  write_text("disk/out.txt", "old\n");
  for (const auto& work : {shell("seq 1000000"), std::string(R"(sql = 'SELECT * FROM range(1000000)')")}) {
    const auto outcome = site->try_run(
        stage("big", {work, R"(output = { file = "disk/out.txt", format = "csv" })"}), {"--overwrite"});
    CHECK(outcome.status == 1);
    for (const char* clue : {"disk/out.txt", no_space}) CHECK_MENTIONS(outcome.err, clue);
    CHECK(entries_of("disk") == Words{"out.txt"});
    CHECK(read_text("disk/out.txt") == "old\n");
  }
}

TEST_CASE("a full disk under the spill files fails the job, and the worker goes on") {
  if (!can_mount()) return;
  Cluster cluster(0);
  const SmallDisk disk(cluster.aside("w0"));
  cluster.add_worker({"--resource", "memory=64MiB"});
  const auto numbers = stage("numbers", {shell("seq 8000000")});
  for (const auto& job :
       {numbers + stage("read", {R"(input = { from = "numbers", exchange = "gather" })", shell("wc")}),
        numbers + stage("sorted", {R"(input = "numbers")", R"(operator = "sort")"}),
        stage("query", {R"(sql = "SELECT md5(range::TEXT) AS m FROM range(9000000) ORDER BY m")"})}) {
    const auto outcome = cluster.try_run(job);
    CHECK(outcome.status == 1);
    for (const char* clue : {"spill", no_space}) CHECK_MENTIONS(outcome.err, clue);
    CHECK(cluster.run(stage("small", {shell("echo fine")})) == "fine\n");
  }
}

TEST_CASE("a scheduler whose disk is full says so, and has every acknowledged job once there is room") {
  if (!can_mount()) return;
  Cluster cluster(0);
  cluster.scheduler().kill_with_descendants();
  const SmallDisk disk(cluster.aside("state"));
  cluster.start_scheduler();
  const auto job = cluster.job_file(stage("bulky", {shell("true " + std::string(100'000, 'x'))}));
  Words acknowledged;
  auto outcome = cluster.shoal({"submit", job});
  for (; outcome.status == 0; outcome = cluster.shoal({"submit", job}))
    acknowledged.push_back(lines_of(outcome.out).at(0));
  CHECK(outcome.status == 3);
  CHECK_MENTIONS(cluster.scheduler().wait().err, "full");

  disk.enlarge();
  cluster.start_scheduler();
  REQUIRE_FALSE(acknowledged.empty());
  for (const auto& id : acknowledged) CHECK(cluster.job_state(id) == "queued");
}

TEST_CASE("however few descriptors there are, a run succeeds or says what is short" *
          doctest::skip(needs_spare_descriptors)) {
  Site site;
  const auto job =
      stage("numbers", {shell("seq 3"), "tasks = 2"}) +
      stage("sorted", {R"(input = "numbers")", R"(operator = "sort")", R"(output = { file = "out.txt" })"});
  for (int limit = 8; !std::filesystem::exists("out.txt"); ++limit) {
    INFO("with ", limit, " descriptors");
    REQUIRE(limit < 64);
    const auto outcome =
        site.start_run(job, {}, {.program = {"prlimit", fmt::format("--nofile={}", limit), SHOAL_PROGRAM}})
            ->wait();
    if (outcome.status == 0) continue;
    CHECK(outcome.status <= 2);
    CHECK_MENTIONS(outcome.err, "Too many open files");
    until("nothing is left", [] { return live_processes() == 0 && entries_of(".").empty(); });
  }
  CHECK(read_text("out.txt") == "1\n1\n2\n2\n3\n3\n");
}

TEST_CASE("daemons that run out of descriptors say so, and go on once there are some" *
          doctest::skip(needs_spare_descriptors)) {
  Cluster cluster(1);
  const auto job = stage("small", {shell("echo fine")});
  auto before = limit_descriptors(cluster.worker("w0"), 3);
  const auto outcome = cluster.try_run(job);
  CHECK(outcome.status == 1);
  CHECK_MENTIONS(outcome.err, "Too many open files");
  limit_descriptors(cluster.worker("w0"), before);

  before = limit_descriptors(cluster.scheduler(), 3);
  const auto run = cluster.start_run(job);
  until("it says so", [&] { return contains(cluster.scheduler().err(), "Too many open files"); });
  limit_descriptors(cluster.scheduler(), before);
  CHECK(run->wait().out == "fine\n");
}

TEST_CASE("a run that gets no shared memory says so") {
  Site site;
  // The limit on the size of files holds for memory files too.
  const auto outcome = site.start_run(stage("any", {shell("true")}), {},
                                      {.program = {"prlimit", "--fsize=1000000", SHOAL_PROGRAM}})
                           ->wait();
  CHECK(outcome.status == 1);
  CHECK_MENTIONS(outcome.err, "shared memory");
}

}  // namespace
}  // namespace shoal::test
