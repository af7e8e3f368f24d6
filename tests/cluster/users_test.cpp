#include <nlohmann/json.hpp>
#include <pwd.h>
#include <unistd.h>

#include "cluster/cluster.hpp"

namespace shoal::test {
namespace {

/// One that the test's workers can run tasks under.
std::string task_account() { return ::geteuid() == 0 ? "nobody" : ::getpwuid(::geteuid())->pw_name; }

class SharedCluster : public Cluster {
 public:
  SharedCluster() : Cluster(1, "[queue.default]\n[queue.closed]\nusers = [\"ana\"]\n") {
    using std::filesystem::perms;
    std::filesystem::permissions(aside(""), perms::others_exec, std::filesystem::perm_options::add);
    std::filesystem::permissions(".", perms::all);
    for (const char* name : {"ana", "bo"})
      output_of({"user", "add", name, "--output", aside(name), "--unix-user", task_account()});
  }

  [[nodiscard]] Words as(const std::string& user, Words arguments) const {
    arguments.insert(arguments.end(), {"--access", aside(user)});
    return arguments;
  }

  std::string submit_as(const std::string& user, std::string_view job) {
    return lines_of(output_of(as(user, {"submit", job_file(job)}))).at(0);
  }
};

TEST_CASE_FIXTURE(SharedCluster, "users see and control only their own jobs, running or ended") {
  const auto ended = submit_as("ana", stage("past", {shell("echo secret; echo secret >&2; false")}));
  CHECK(shoal(as("ana", {"wait", ended})).status == 1);
  const auto running = submit_as("ana", "queue = \"closed\"\n" + stage("present", {shell(hold("held"))}));
  await_marks("held", 1);

  for (const auto& id : {ended, running}) {
    for (const char* command : {"status", "report", "wait", "logs", "output", "explain", "cancel", "retry"}) {
      const auto refused = shoal(as("bo", {command, id}));
      CHECK(refused.status == 3);
      CHECK_MENTIONS(refused.err, "another user's");
    }
  }
  CHECK(report(as("bo", {"jobs"})).empty());
  CHECK(report(as("ana", {"jobs"})).size() == 2);
  CHECK(report({"jobs"}).size() == 2);
  CHECK(output_of(as("ana", {"logs", ended})) == "secret\n");
  for (const auto& id : {ended, running}) {
    CHECK_FALSE(report(as("ana", {"report", id})).at("runs").empty());
    CHECK_FALSE(report({"report", id}).at("runs").empty());
  }
  CHECK(shoal(as("bo", {"submit", job_file("queue = \"closed\"\n" + stage("a", {shell("true")}))})).status ==
        3);
  CHECK(job_state(running) == "running");
}

TEST_CASE_FIXTURE(SharedCluster, "only the administrator runs the cluster") {
  for (const Words& command : {Words{"drain", "w0"},
                               {"undrain", "w0"},
                               {"revoke", "w0"},
                               {"reload"},
                               {"user", "list"},
                               {"user", "add", "cy", "--output", "cy"},
                               {"user", "renew", "ana", "--output", "x"},
                               {"user", "renew", "admin"},
                               {"user", "revoke", "ana"}}) {
    const auto refused = shoal(as("bo", command));
    CHECK(refused.status == 3);
    CHECK_MENTIONS(refused.err, "only the administrator");
  }
  CHECK(report(as("bo", {"nodes"})).size() == 1);
  CHECK(report({"user", "list"}).size() == 2);
  CHECK(entries_of(".").empty());
}

TEST_CASE_FIXTURE(SharedCluster, "a user's tasks run under the user's account, and never as root") {
  const auto job = job_file(stage("who", {shell("id -un")}));
  CHECK(output_of(as("ana", {"run", job})) == task_account() + "\n");
  output_of({"user", "add", "cy", "--output", aside("cy")});
  const auto refused = shoal(as("cy", {"run", job}));
  CHECK(refused.status == 3);
  CHECK_MENTIONS(refused.err, "no Unix account");
  CHECK(shoal({"user", "renew", "cy", "--output", aside("cy"), "--unix-user", "root"}).status == 2);
  CHECK(shoal({"user", "add", "di", "--output", aside("ana")}).status == 2);
}

TEST_CASE_FIXTURE(SharedCluster,
                  "a worker that is not root runs only its own account's and the admin's tasks") {
  Setup setup;
  if (::geteuid() == 0) {
    output_of({"drain", "w0"});
    std::filesystem::create_directory(aside("w1"));
    std::filesystem::permissions(aside("w1"), std::filesystem::perms::all);
    std::filesystem::permissions(aside("state"), std::filesystem::perms{0711});
    std::filesystem::permissions(aside("state/worker.access"), std::filesystem::perms{0644});
    // By its descriptor, since that account may have no way into the build folder.
    setup.program = {
        "sh", "-c",
        R"(exec 3<"$0" setpriv --reuid=nobody --regid=nogroup --clear-groups /proc/self/fd/3 "$@")",
        SHOAL_PROGRAM};
  }
  add_worker({}, setup);
  const auto job = stage("who", {shell("id -un")});
  output_of({"user", "add", "cy", "--output", aside("cy"), "--unix-user", "daemon"});
  const auto foreign = submit_as("cy", job);
  CHECK(run(job) == task_account() + "\n");
  CHECK(output_of(as("ana", {"run", job_file(job)})) == task_account() + "\n");
  CHECK(job_state(foreign) == "queued");
  CHECK_MENTIONS(output_of({"explain", foreign}), "can run");
}

TEST_CASE_FIXTURE(SharedCluster, "revoking a user ends open connections, and lasts through a restart") {
  const auto run = start(as("ana", {"run", job_file(stage("endless", {shell(hold("held"))}))}));
  await_marks("held", 1);
  output_of({"user", "revoke", "ana"});
  const auto outcome = run->wait();
  CHECK(outcome.status == 3);
  CHECK_MENTIONS(outcome.err, "revoked");
  until("its task ends", [] { return live_holders("held") == 0; });

  scheduler().kill_with_descendants();
  start_scheduler();
  output_of({"user", "add", "ana", "--output", aside("ana2")});
  CHECK(shoal(as("ana", {"jobs"})).status == 3);
  CHECK(shoal(as("ana2", {"jobs"})).status == 0);
  CHECK(shoal(as("bo", {"jobs"})).status == 0);
}

TEST_CASE_FIXTURE(SharedCluster, "a renewed access file replaces the old one, and jobs go on") {
  const auto id = submit_as("ana", stage("slow", {shell(await_file("go") + "; echo done")}));
  std::filesystem::copy_file(aside("state/admin.access"), aside("old-admin"));
  output_of({"user", "renew", "ana", "--output", aside("ana2")});
  output_of({"user", "renew", "admin"});
  CHECK(shoal(as("ana", {"jobs"})).status == 3);
  CHECK(shoal(as("old-admin", {"jobs"})).status == 3);
  write_text("go", "");
  CHECK(output_of(as("ana2", {"output", id})) == "done\n");
  CHECK(job_state(id) == "succeeded");
}

TEST_CASE("a revoked worker cannot come back, and the others go on with new ones") {
  Cluster cluster(0);
  cluster.add_worker();
  cluster.add_worker({"--label", "side=old"});
  std::filesystem::copy_file(cluster.aside("state/worker.access"), cluster.aside("stolen"));
  cluster.output_of({"revoke", "w0"});
  const auto thief = cluster.start(
      {"worker", "--access", cluster.aside("stolen"), "--name", "thief", "--dir", cluster.aside("thief")});
  until("both are refused",
        [&] { return contains(thief->err(), "revoked") && contains(cluster.worker("w0").err(), "revoked"); });
  CHECK(cluster.node_state("w0") == "lost");

  cluster.scheduler().kill_with_descendants();
  cluster.start_scheduler();
  cluster.add_worker({"--label", "side=new"});
  const std::string old_side = R"(labels = { side = "old" })";
  CHECK(cluster.run(
            stage("a", {shell("echo $SHOAL_WORKER"), old_side}) +
            stage("b", {R"(input = "a")", shell("cat; echo $SHOAL_WORKER"), R"(labels = { side = "new" })"}) +
            stage("c", {R"(input = "b")", shell("cat"), old_side})) == "w1\nw2\n");
  CHECK(cluster.node_state("w0").empty());
}

}  // namespace
}  // namespace shoal::test
