#include <cstdlib>
#include <new>

#include "gangs.hpp"

namespace {

thread_local std::uint64_t allocations_on_thread = 0;

}  // namespace

#if defined(__SANITIZE_ADDRESS__)
extern "C" void __sanitizer_malloc_hook(const volatile void*, std::size_t) { ++allocations_on_thread; }
#else
// Every allocation of the C++ library and of OpenSSL comes through here.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" void* __libc_malloc(std::size_t bytes);
extern "C" void* malloc(std::size_t size) {
  ++allocations_on_thread;
  return __libc_malloc(size);
}
#endif

namespace shoal::test {
namespace {

/// One of each call, declared on the same arrays.
std::vector<Request> declare_all(const Group& group, std::span<std::uint64_t> in,
                                 std::span<std::uint64_t> out) {
  const auto calls = group.declare();
  const auto part = in.size() / group.size();
  std::vector<Request> all;
  all.push_back(calls.barrier());
  all.push_back(calls.broadcast(out, 1));
  all.push_back(calls.reduce(in, out, Reduce::max, 2));
  all.push_back(calls.reduce_scatter(in, out.first(part), Reduce::min));
  all.push_back(calls.scan(in, out, Reduce::bit_xor));
  all.push_back(calls.exclusive_scan(in, out, Reduce::sum));
  all.push_back(calls.gather(in.first(part), out, 0));
  all.push_back(calls.all_gather(in.first(part), out));
  all.push_back(calls.scatter(in, out.first(part), 3));
  all.push_back(calls.all_to_all(in, out));
  all.push_back(calls.all_reduce(out, Reduce::sum));
  all.push_back(calls.all_reduce(in, out, std::plus()));
  return all;
}

TEST_CASE(
    "declared calls send what their buffers hold at each start, and allocate nothing from the first on") {
  for (const auto& transport : transports) {
    INFO(transport.name);
    const auto body = [&](Group& group) {
      for (const std::size_t count : {4, 400, 200'000}) {
        const Array in(group, count == 400, std::vector<std::uint64_t>(count));
        const Array out(group, group.rank() % 2 == 0, std::vector<std::uint64_t>(count));
        const auto at_first = allocations_on_thread;
        auto collectives = declare_all(group, in.span(), out.span());
        auto send = group.declare().send(in, (group.rank() + 1) % 4);
        auto receive = group.declare().receive(out, (group.rank() + 3) % 4);
        expect(allocations_on_thread > at_first, "the counting of allocations");

        const auto pool_before = group.traffic().pool_allocations;
        const auto before = allocations_on_thread;
        for (std::uint64_t turn = 0; turn < 3; ++turn) {
          std::ranges::fill(in.span(), 10 * turn + group.rank());
          for (auto& call : collectives) {
            call.start();
            call.wait();
          }
          expect(out.span().back() == 40 * turn + 6, "a declared all-reduce");
          send.start();
          receive.start();
          send.wait();
          receive.wait();
          expect(out.span().back() == 10 * turn + (group.rank() + 3) % 4, "a declared message");
        }
        // OpenSSL allocates for each record.
        const auto made = allocations_on_thread - before;
        if (made != 0 && !transport.encrypt) expect(false, fmt::format("{} allocations", made));
        expect(group.traffic().pool_allocations == pool_before, "the pool's allocations");
      }
    };
    CHECK_NOTHROW(transport.run(4, body));
  }
}

TEST_CASE("several collectives run at once, and may be awaited in any order") {
  on_each_transport(5, [](Group& group) {
    std::vector<std::vector<std::uint64_t>> arrays;
    std::vector<Request> requests;
    for (const std::size_t count : {100'000, 1, 5000, 100'000}) {
      arrays.emplace_back(count, group.rank() + count);
      requests.push_back(group.start().all_reduce(arrays.back(), Reduce::sum));
    }
    for (std::size_t turn = 0; turn < 4; ++turn) {
      const auto& array = arrays[(turn + group.rank()) % 4];
      requests[(turn + group.rank()) % 4].wait();
      expect(std::ranges::count(array, 10 + 5 * array.size()) == std::ssize(array), "a sum");
    }
  });
}

TEST_CASE("a declared call's memory counts at once, and a shortage shows when it is declared") {
  const auto body = [](Group& group) {
    std::vector<double> data(1 << 20);
    std::vector<Request> declared;
    const auto message = error_of([&] {
      while (declared.size() < 100) declared.push_back(group.declare().all_reduce(data, Reduce::sum));
    });
    expect(contains(message, "is short of memory") && !declared.empty(), message);
    expect(group.traffic().pool_bytes > 3 << 20, "the memory in use");
    for (auto& call : declared) call.start();
    declared.clear();
    expect(group.traffic().pool_bytes == 0, "the memory after the calls have gone");
  };
  CHECK_NOTHROW(run_ranks(2, body, {.memory_bytes = 4 << 20}));
}

TEST_CASE("a large all-reduce needs only a few MiB of its own") {
  on_each_transport(4, [](Group& group) {
    const auto data = group.allocate<float>(std::size_t{64} << 20);
    const auto call = group.declare().all_reduce(data, Reduce::sum);
    expect(group.traffic().pool_bytes < (256 + 4) << 20, "the memory in use");
  });
}

TEST_CASE("a declared collective never takes the data of another of the same shape") {
  for (const std::size_t count : {4, 100'000}) {
    for (const bool both_declared : {true, false}) {
      check_gang_fails(
          2, {"ranks 0 and 1 disagree", "bytes, declaration 1), and rank 1 calls all_reduce", "in one order"},
          [&](Group& group) {
            std::array arrays{std::vector<int>(count), std::vector<int>(count)};
            std::array calls{group.declare().all_reduce(arrays[0], Reduce::sum),
                             group.declare().all_reduce(arrays[1], Reduce::sum)};
            if (!both_declared && group.rank() == 1) group.all_reduce(arrays[1], Reduce::sum);
            calls[group.rank()].start();
            calls[group.rank()].wait();
          });
    }
  }
}

TEST_CASE("declared messages and refused declarations are each rank's own business") {
  on_each_transport(2, [](Group& group) {
    int value = 1;
    if (group.rank() == 0) {
      const auto unused = group.declare().send(one(value), 1);
      expect(contains(error_of([&] { group.declare().broadcast(one(value), 7); }), "no rank 7"), "a refusal");
    }
    auto summing = group.declare().all_reduce(one(value), Reduce::sum);
    summing.start();
    summing.wait();
    expect(value == 2, "the sum");
  });
}

}  // namespace
}  // namespace shoal::test
