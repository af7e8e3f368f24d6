#include <algorithm>
#include <chrono>

#include "gangs.hpp"

namespace shoal::test {
namespace {

TEST_CASE("ranks that call different collectives get an error that names them and their calls") {
  check_gang_fails(2,
                   {"ranks 0 and 1 disagree on their group's collective call 2: rank 0 calls barrier, and "
                    "rank 1 calls all_reduce (sum of int32, 4 bytes)"},
                   [](Group& group) {
                     group.barrier();
                     group.rank() == 0 ? void(group.barrier()) : void(group.reduced(1, Reduce::sum));
                   });
  check_gang_fails(
      2, {"rank 0 calls all_reduce (min of float64", "rank 1 calls all_reduce (max of float64"},
      [](Group& group) { (void)group.reduced(1.0, group.rank() == 0 ? Reduce::min : Reduce::max); });
}

TEST_CASE("a disagreement shows when both ranks only wait, and when both only send") {
  for (const Rank shift : {0, 1}) {
    check_gang_fails(2,
                     {"ranks 0 and 1 disagree", "broadcast (4 bytes, root 0)", "broadcast (4 bytes, root 1)"},
                     [&](Group& group) {
                       int value = 0;
                       group.broadcast(one(value), group.rank() ^ shift);
                       group.barrier();
                     });
  }
}

TEST_CASE("a disagreement shows when the awaited rank has long gone on") {
  check_gang_fails(3, {"ranks 0 and 1 disagree on their group's collective call 1", "rank 1 has gone on"},
                   [](Group& world) {
                     // In the pair's first call, rank 0 waits for a message that rank 1 never sends.
                     if (const auto pair = world.split(world.rank() / 2); world.rank() == 0) pair.barrier();
                     world.barrier();
                   });
}

TEST_CASE("whichever rank makes whichever other call, every rank gets an error that names ranks") {
  using Data = std::span<int>;
  const std::vector<std::function<void(Group&, Data, Data)>> calls{
      [](Group& group, Data, Data) { group.barrier(); },
      [](Group& group, Data in, Data) { group.broadcast(in, 1); },
      [](Group& group, Data in, Data out) { group.reduce(in, out, Reduce::sum, 0); },
      [](Group& group, Data in, Data out) { group.all_reduce(in, out, Reduce::sum); },
      [](Group& group, Data in, Data out) { group.scan(in, out, Reduce::sum); },
      [](Group& group, Data in, Data out) { group.gather(in.first(in.size() / 3), out, 2); },
      [](Group& group, Data in, Data out) { group.all_to_all(in, out); },
      [](Group& group, Data in, Data) { group.borrow_all_gather(in).release(); },
  };
  for (std::size_t pair = 0; pair < calls.size() * calls.size(); ++pair) {
    const auto usual = pair / calls.size();
    const auto odd = pair % calls.size();
    if (usual == odd) continue;
    std::vector<std::string> messages(3);
    const bool large = noise(pair, 0) % 2 != 0;
    const bool over_tcp = noise(pair, 2) % 2 == 0;
    const auto body = [&](Group& group) {
      std::vector<int> in(large ? 90'000 : 3);
      auto out = in;
      messages[group.rank()] = error_of([&] {
        calls[group.rank() == noise(pair, 1) % 3 ? odd : usual](group, in, out);
        group.barrier();
      });
    };
    CHECK_THROWS_AS(run_ranks(3, body, (over_tcp ? tcp : shared_memory).options(3)), Error);
    const auto names_calls = [](const std::string& message) {
      return contains(message, "disagree on their group's collective call 1: rank ");
    };
    CHECK(std::ranges::any_of(messages, names_calls));
    for (const auto& message : messages) {
      INFO(usual, " and ", odd, ": ", message);
      // A rank that fails with a message half sent can only close its link.
      CHECK((names_calls(message) || (large && over_tcp && contains(message, " is lost: "))));
    }
  }
}

TEST_CASE("ranks that disagree on a size get an error that names them") {
  check_gang_fails(2,
                   {"rank 0 calls all_reduce (sum of int32, 40 bytes)",
                    "rank 1 calls all_reduce (sum of int32, 4000040 bytes)"},
                   [](Group& group) {
                     std::vector<int> data(10 + 1'000'000 * group.rank());
                     group.all_reduce(data, Reduce::sum);
                   });
  check_gang_fails(3, {"rank 2 sends 12 bytes, but rank 0 expects 8 in gather"}, [](Group& group) {
    std::vector<int> all(6);
    group.gather(std::vector<int>(group.rank() == 2 ? 3 : 2), all, 0);
  });
  check_gang_fails(2, {"ranks 0 and 1 disagree", "gives other counts"}, [](Group& group) {
    std::vector<int> all(3);
    const auto counts =
        group.rank() == 0 ? std::array<std::uint64_t, 2>{1, 2} : std::array<std::uint64_t, 2>{2, 1};
    group.all_gather(std::array{1}, all, counts);
  });
  check_gang_fails(2, {"rank 0 sends 8 bytes, but rank 1 has room for 4 in a receive with tag 9"},
                   [](Group& group) {
                     std::vector<int> data(2 - group.rank());
                     group.rank() == 0 ? group.send(data, 1, 9) : group.receive(data, 0, 9);
                   });
  check_gang_fails(2, {"rank 0 sends 3 bytes, but rank 1 expects elements of 4 bytes"}, [](Group& group) {
    group.rank() == 0 ? void(group.send(std::string("abc"), 1)) : group.borrow<int>(0).release();
  });
}

TEST_CASE("a wrong argument is refused with its cause, and the group still works") {
  const auto body = [](Group& group) {
    std::vector<float> four(4);
    std::vector<float> three(3);
    const auto refused = [&](std::string_view part, auto call) {
      expect(contains(error_of(call), part), part);
    };
    using Numbers = std::vector<std::uint64_t>;
    refused("there is no rank 2 in a group of 2", [&] { group.send(four, 2); });
    refused("there is no rank 7", [&] { group.broadcast(four, 7); });
    refused("only for receiving", [&] { group.send(four, 0, any_tag); });
    refused("`out` has 12 bytes, but needs 16", [&] { group.all_reduce(four, three, Reduce::sum); });
    refused("bit_or takes integers", [&] { group.all_reduce(four, Reduce::bit_or); });
    refused("do not divide among 2 ranks", [&] { group.all_to_all(three, four); });
    refused("overlap", [&] { group.all_to_all(four, four); });
    refused("there are 1 counts for 2 ranks", [&] { group.all_gather(three, four, Numbers{4}); });
    refused("add up to 3, but `out` has 4", [&] { group.all_gather(three, four, Numbers{1, 2}); });
    refused("more than the 4 elements", [&] { group.all_gather(three, four, Numbers{~0UL, 5}); });
    refused("take a layout", [&] { group.all_gather(Strided{three.data(), Layout::bytes(8)}, four); });
    refused("more than any memory", [&] { (void)group.allocate<double>(~0UL); });
    refused("is empty", [&] { Request().start(); });
    auto receiving = group.start().receive(four, group.rank());
    refused("still running", [&] { receiving.start(); });
    group.send(three, group.rank());
    expect(receiving.wait().bytes == 12 && group.reduced(1, Reduce::sum) == 2, "the group afterwards");
  };
  CHECK_NOTHROW(run_ranks(2, body));
}

TEST_CASE("a rank that leaves early fails those that need it") {
  check_gang_fails(3, {"rank 1 left early", "barrier"}, [](Group& group) {
    if (group.rank() != 1) group.barrier();
  });
  check_gang_fails(2, {"rank 1 left early: rank 0 needs it for a send with tag 0"}, [](Group& group) {
    if (group.rank() == 0) group.send(std::vector<char>(1 << 20), 1);
  });
  check_gang_fails(3, {"rank 0 waits for a message from any rank, but all others have left"},
                   [](Group& group) {
                     if (group.rank() == 0) group.borrow<char>(any_rank).release();
                   });
}

TEST_CASE("a message that is never received is an error") {
  check_gang_fails(2, {"rank 1 left without receiving the message with tag 4 from rank 0"}, [](Group& group) {
    if (group.rank() == 0) group.send(std::string("lost"), 1, 4);
    group.barrier();
  });
}

TEST_CASE("a rank's exception is the gang's error, and the others get an echo of it") {
  for (const auto& transport : transports) {
    std::vector<std::string> echoes(5);
    const auto body = [&](Group& group) {
      if (group.rank() == 3) throw std::out_of_range("no such vertex");
      try {
        group.borrow<char>((group.rank() + 1) % 5).release();
      } catch (const RankLost& lost) {
        echoes[group.rank()] = fmt::format("{}, {}", lost.rank(), error_of([&] { group.barrier(); }));
        throw;
      }
    };
    CHECK_THROWS_AS(run_ranks(5, body, transport.options(5)), std::out_of_range);
    for (const Rank rank : {0, 1, 2, 4}) CHECK(echoes[rank] == "3, rank 3 failed: no such vertex");
  }
}

TEST_CASE("an exception that passes a running request ends the gang instead of waiting") {
  check_gang_fails(2, {"the cause"}, [](Group& group) {
    std::vector<int> data(100);
    const auto never = group.start().receive(data, 1 - group.rank());
    if (group.rank() == 0) throw Error(Fault::failed, "the cause");
  });
}

TEST_CASE("what stays borrowed through many later calls and a long wait is no disagreement") {
  const auto body = [](Group& group) {
    const auto buffer = group.allocate<char>(1 << 20);
    const auto all = group.borrow_all_gather(buffer);
    for (int turn = 0; turn < 200; ++turn) group.barrier();
    // Both ranks stay idle for long enough to ask each other about their calls.
    auto nothing = group.start().receive(std::span<int>(), 1 - group.rank());
    for (const auto until = std::chrono::steady_clock::now() + std::chrono::milliseconds(200);
         std::chrono::steady_clock::now() < until;)
      nothing.test();
    group.send(std::span<int>(), 1 - group.rank());
  };
  CHECK_NOTHROW(run_ranks(2, body));
}

}  // namespace
}  // namespace shoal::test
