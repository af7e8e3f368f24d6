// Ranks as processes, which can be killed and have memory of their own.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <thread>

#include "base/system.hpp"
#include "gangs.hpp"
#include "groups/join.hpp"
#include "wire/sockets.hpp"

namespace shoal::test {
namespace {

using Adjust = std::function<void(groups::Invitation& invitation)>;

/// Returns for each rank "done", its error, or nothing if it was killed.
std::vector<std::string> run_processes(Rank size, const Transport& transport,
                                       const std::function<void(Group&)>& body, const Adjust& adjust = {}) {
  using Text = std::array<char, 512>;
  struct Board {
    std::atomic<Rank> given;
    std::array<Text, 8> cards;
    std::array<Text, 8> outcomes;
  };
  auto* board = static_cast<Board*>(
      ::mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  const auto read_texts = [&](const auto& texts) {
    std::vector<std::string> read(size);
    for (Rank rank = 0; rank < size; ++rank) read[rank] = texts[rank].data();
    return read;
  };

  std::vector<pid_t> children(size);
  for (Rank rank = 0; rank < size; ++rank) {
    children[rank] = ::fork();
    if (children[rank] != 0) continue;
    groups::Invitation invitation{.rank = rank,
                                  .size = size,
                                  .secret = {1, 2, 3},
                                  .place = transport.place_of(rank),
                                  .encrypt = transport.encrypt};
    invitation.exchange = [&](const std::string& card) {
      card.copy(board->cards[rank].data(), sizeof(Text) - 1);
      for (++board->given; board->given < size;) std::this_thread::yield();
      return read_texts(board->cards);
    };
    if (adjust) adjust(invitation);
    std::string outcome = "done";
    try {
      auto world = groups::join(invitation);
      if (transport.dies_apart) pretend_cores(world, *transport.dies_apart);
      body(world);
      groups::leave(world);
    } catch (const RankLost& lost) {
      outcome = fmt::format("lost {}: {}", lost.rank(), lost.what());
    } catch (const std::exception& error) {
      outcome = error.what();
    }
    outcome.copy(board->outcomes[rank].data(), sizeof(Text) - 1);
    ::_exit(0);
  }
  for (const auto child : children) ::waitpid(child, nullptr, 0);
  auto outcomes = read_texts(board->outcomes);
  ::munmap(board, sizeof(Board));
  return outcomes;
}

void trade_large_arrays(Group& group) {
  constexpr std::size_t count = 200'000;
  for (const bool in_pool : {false, true}) {
    const Array own(group, in_pool, noise_array(group.rank(), count));
    const auto all = group.borrow_all_gather(own);
    for (Rank rank = 0; rank < group.size(); ++rank)
      expect(same_bits(all[rank], noise_array(rank, count)), "a part");
  }
}

TEST_CASE("ranks in processes of their own read each other's memory") {
  for (const auto& transport : transports)
    CHECK(run_processes(4, transport, trade_large_arrays) == std::vector<std::string>(4, "done"));
}

TEST_CASE("ordinary memory travels through the rings where the system forbids reading another process") {
  // As a container's default profile may. It binds only the rank's own process.
  const auto forbid = [](groups::Invitation&) {
    std::array<sock_filter, 4> rules{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
                                      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                                      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
    const sock_fprog filter{rules.size(), rules.data()};
    if (::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
      ::_exit(1);
  };
  CHECK(run_processes(3, shared_memory, trade_large_arrays, forbid) == std::vector<std::string>(3, "done"));
}

TEST_CASE("when a rank is killed, all others fail, even those that do not wait for it") {
  for (const auto& transport : transports) {
    const auto outcomes = run_processes(5, transport, [](Group& group) {
      const auto pair = group.split(group.rank() / 2);
      group.barrier();
      if (group.rank() == 2) ::raise(SIGKILL);
      // Ranks 0 and 1 keep each other busy, rank 3 waits for rank 2, and rank 4 waits to leave.
      while (pair.size() == 2) pair.barrier();
    });
    for (const Rank rank : {0, 1, 3, 4}) {
      INFO(transport.name, ": ", outcomes[rank]);
      CHECK(outcomes[rank].starts_with("lost 2: rank 2 is lost"));
    }
  }
}

TEST_CASE("a caller without the gang's secret is refused, and a silent one holds nobody up") {
  for (const auto& transport : {tcp, tls}) {
    // Before rank 1 joins, it calls rank 0 once in silence and once with another secret.
    const auto intrude = [](groups::Invitation& invitation) {
      if (invitation.rank != 1) return;
      invitation.exchange = [stranger = invitation](const std::string& card) mutable {
        const auto cards = stranger.exchange(card);
        const auto port = static_cast<std::uint16_t>(std::stoi(cards[0].substr(cards[0].rfind(' '))));
        wire::start_connect(wire::resolve({"127.0.0.1", port}).front()).release();
        stranger.secret[31] = 1;
        stranger.exchange = [&](const std::string&) { return cards; };
        const auto refusal = error_of([&] { groups::join(stranger); });
        expect(contains(refusal, "rank 1 cannot connect with rank 0 at 127.0.0.1"), refusal);
        return cards;
      };
    };
    CHECK(run_processes(2, transport, trade_large_arrays, intrude) == std::vector<std::string>(2, "done"));
  }
}

TEST_CASE("a gang leaves no descriptor or mapping behind, whether it succeeds or fails") {
  const auto descriptors = [] {
    return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd"),
                                 std::filesystem::directory_iterator());
  };
  const auto before = descriptors();
  on_each_transport(4, trade_large_arrays);
  check_gang_fails(4, {"left early"}, [](Group& group) {
    if (group.rank() != 0) trade_large_arrays(group);
  });
  CHECK(descriptors() == before);
  CHECK_FALSE(contains(read_file("/proc/self/maps", 1 << 24), "shoal-rank"));
}

}  // namespace
}  // namespace shoal::test
