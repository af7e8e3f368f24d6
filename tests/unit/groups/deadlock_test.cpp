#include <atomic>
#include <chrono>
#include <thread>

#include "gangs.hpp"
#include "groups/team.hpp"
#include "shoal/codec.hpp"

namespace shoal::test {
namespace {

/// The ranks search for a deadlock at each stall, and not only at each tenth.
auto impatiently(const std::function<void(Group&)>& body) {
  return [body](Group& group) {
    group.team().engine->room().stalls_per_search = 1;
    body(group);
  };
}

TEST_CASE("ranks in the barriers of different groups are told what each waits for") {
  check_gang_fails(
      2, {"deadlock: rank 0 waits for rank 1 in barrier; rank 1 waits for rank 0 in barrier of subgroup 1"},
      [](Group& world) {
        const auto twin = world.split(0);
        (world.rank() == 0 ? world : twin).barrier();
      });
}

TEST_CASE("a receive that only a rank in a barrier could serve is a deadlock") {
  for (const Rank size : {3, 9}) {
    check_gang_fails(size, {"deadlock: rank 0 waits", "rank 2 waits for rank 0 in a receive with tag 5"},
                     impatiently([](Group& group) {
                       if (group.rank() == 2) group.receive(std::span<int>(), 0, 5);
                       group.barrier();
                     }));
  }
}

TEST_CASE("ranks that all return with a receive that nothing matches are in a deadlock") {
  check_gang_fails(3, {"rank 0 waits for rank 1 in a receive with tag 9", "rank 2 waits for rank 0"},
                   impatiently([](Group& group) {
                     const auto spare = group.start().receive(std::span<int>(), (group.rank() + 1) % 3, 9);
                     group.barrier();
                   }));
}

TEST_CASE("receives from any rank are a deadlock once all who have not left wait too") {
  for (const Rank size : {1, 3}) {
    check_gang_fails(size, {"deadlock: rank 0 waits for any rank in a receive"},
                     impatiently([](Group& group) {
                       if (group.rank() < 2) group.receive(std::span<int>(), any_rank, any_tag);
                     }));
  }
}

TEST_CASE("a ring of small values goes round, and one of large values is a deadlock") {
  const auto ring = [](std::size_t count) {
    return impatiently([count](Group& group) {
      send_value(group, noise_array(group.rank(), count), (group.rank() + 1) % group.size());
      const auto from = (group.rank() + group.size() - 1) % group.size();
      expect(receive_value<std::vector<std::uint64_t>>(group, from) == noise_array(from, count), "the value");
    });
  };
  on_each_transport(3, ring(1000));
  check_gang_fails(14,
                   {"rank 1 waits for rank 2 in a send with tag 0", "and so do 2 more", "start that first"},
                   ring(100'000));
}

TEST_CASE("a deadlock of some ranks is found while others are busy") {
  std::atomic<bool> found = false;
  const auto body = impatiently([&](Group& group) {
    if (group.rank() == 0) return found.wait(false);
    CHECK_THROWS(group.receive(std::span<int>(), 3 - group.rank()));
    found = true;
    found.notify_all();
  });
  CHECK(contains(error_of([&] { run_ranks(3, body); }), "deadlock: rank 1 waits for rank 2"));
}

TEST_CASE("ranks that wait for a slow rank, or for one that only tests, are in no deadlock") {
  static constexpr std::chrono::milliseconds several_stalls{160};
  const auto body = impatiently([](Group& group) {
    const std::span<int> nothing;
    // All three wait for each other, except that rank 2 may yet do something else.
    if (group.rank() == 0) {
      group.receive(nothing, 1);
      group.send(nothing, 2);
    } else if (group.rank() == 1) {
      group.receive(nothing, any_rank);
      group.send(nothing, 0);
    } else {
      std::this_thread::sleep_for(several_stalls);
      auto answer = group.start().receive(nothing, 0);
      for (const auto until = std::chrono::steady_clock::now() + several_stalls;
           std::chrono::steady_clock::now() < until;)
        answer.test();
      group.send(nothing, 1);
    }
    group.barrier();
  });
  for (const auto& transport : {shared_memory, tcp}) CHECK_NOTHROW(transport.run(3, body));
}

TEST_CASE("ranks that wait for each other are in no deadlock while a message is on its way") {
  using groups::WaitGraph;
  WaitGraph graph(0, 2);
  const auto report = [&](Rank rank, WaitGraph::Tally with_other) {
    const auto tallies = graph.note(rank, {});
    tallies[rank] = {0, WaitGraph::not_awaited};
    tallies[1 - rank] = with_other;
  };
  report(0, {.sent = 3, .heard = 5});
  CHECK_FALSE(graph.search());
  CHECK(std::ranges::equal(graph.unheard(), std::array<Rank, 1>{1}));
  report(1, {.sent = 6, .heard = 3});
  CHECK_FALSE(graph.search());
  report(1, {.sent = 5, .heard = 2});
  CHECK_FALSE(graph.search());
  report(1, {.sent = 5, .heard = 3});
  CHECK(graph.search());
}

}  // namespace
}  // namespace shoal::test
