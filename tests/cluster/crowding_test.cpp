#include <sys/resource.h>
#include <sys/socket.h>

#include <csignal>
#include <list>

#include "cluster/cluster.hpp"
#include "wire/channel.hpp"
#include "wire/dial.hpp"

namespace shoal::test {
namespace {

/// A cluster with a user who calls the scheduler by hand, while the administrator's commands must go on.
class CrowdedCluster : public Cluster {
 public:
  CrowdedCluster() : Cluster(1) {
    output_of({"user", "add", "ana", "--output", aside("ana"), "--unix-user", "daemon"});
  }

  [[nodiscard]] std::unique_ptr<wire::TlsStream> dial() const {
    return wire::SchedulerDialer(aside("ana")).dial(std::chrono::minutes(1));
  }

  /// Announces a frame, and sends none of it.
  [[nodiscard]] std::unique_ptr<wire::TlsStream> begin_frame(std::uint32_t bytes) const {
    auto stream = dial();
    const blocks::FrameSizes sizes{bytes, 0};
    const std::array pieces{std::string_view(reinterpret_cast<const char*>(&sizes), sizeof sizes)};
    REQUIRE(stream->write(pieces).bytes == sizeof sizes);
    return stream;
  }

  void check_others_go_on() { CHECK(run(stage("fine", {shell("echo fine")})) == "fine\n"); }

  blocks::Arenas arenas;
};

std::string refusal_on(wire::Channel& channel) {
  constexpr timeval patience{.tv_sec = 60};
  ::setsockopt(channel.stream().fd(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  for (;;) {
    if (const auto frame = channel.receive(); frame->isFailure()) return frame->getFailure().getMessage();
  }
}

TEST_CASE_FIXTURE(CrowdedCluster, "one access file cannot take all connections") {
  const rlimit few{100, 100};
  checked(::prlimit(scheduler().pid(), RLIMIT_NOFILE, &few, nullptr), "cannot set a limit");
  std::list<std::unique_ptr<wire::TlsStream>> held;
  while (held.size() < few.rlim_cur / 2) held.push_back(dial());
  const auto refused = shoal({"jobs", "--access", aside("ana")});
  CHECK(refused.status == 3);
  CHECK_MENTIONS(refused.err, "50 open connections");
  check_others_go_on();
  held.pop_back();
  until("there is room again", [&] { return shoal({"jobs", "--access", aside("ana")}).status == 0; });
}

TEST_CASE_FIXTURE(CrowdedCluster, "frames that never end hold up nobody, and their memory is limited") {
  std::list<std::unique_ptr<wire::TlsStream>> held;
  while (held.size() < 4) held.push_back(begin_frame(250 * mib));
  check_others_go_on();
  wire::Channel fifth(begin_frame(250 * mib), arenas);
  CHECK_MENTIONS(refusal_on(fifth), "at most 1 GiB");
  check_others_go_on();
}

TEST_CASE_FIXTURE(CrowdedCluster, "a client cannot pile up requests") {
  const auto id =
      lines_of(output_of({"submit", job_file(stage("never", {shell("true"), R"(labels = { no = "such" })"})),
                          "--access", aside("ana")}))
          .at(0);
  wire::Channel channel(dial(), arenas);
  const auto request =
      blocks::Frame::encode(arenas, 0, [&](msg::Message::Builder out) { out.setWait(std::stoull(id)); });
  for (int i = 0; i <= 256; ++i) channel.send(request);
  CHECK_MENTIONS(refusal_on(channel), "256 unanswered");
  check_others_go_on();
}

TEST_CASE_FIXTURE(CrowdedCluster, "silent callers that never finish a handshake keep nobody out") {
  std::list<Fd> silent;
  while (silent.size() < 600) silent.push_back(scheduler_port().connect());
  check_others_go_on();
}

TEST_CASE_FIXTURE(CrowdedCluster, "a frozen client holds up nobody, and misses nothing") {
  const auto frozen = start_run(
      stage("loud", {shell("touch started.0; " + await_file("go") + "; seq 3000000; touch ended.0")}));
  await_marks("started", 1);
  frozen->signal(SIGSTOP);
  write_text("go", "");
  await_marks("ended", 1);
  check_others_go_on();
  frozen->signal(SIGCONT);
  CHECK(lines_of(frozen->wait().out).size() == 3'000'000);
}

}  // namespace
}  // namespace shoal::test
