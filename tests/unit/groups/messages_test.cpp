#include <sched.h>
#include <sys/mman.h>

#include <future>
#include <numeric>
#include <random>

#include "gangs.hpp"

namespace shoal::test {
namespace {

TEST_CASE("messages of every size arrive whole, from either kind of memory into either") {
  on_each_transport(2, [](Group& group) {
    for (const std::size_t count : {0, 1, 2, 3, 256, 257, 2048, 2049, 32'768, 32'769, 300'001}) {
      for (const int pools : {0, 1, 2, 3}) {
        const auto sent = noise_array(count + pools, count);
        if (group.rank() == 0) {
          group.send(Array(group, pools & 1, sent), 1, count);
          continue;
        }
        const Array into(group, pools & 2, std::vector<std::uint64_t>(count + 1, 7));
        const auto receipt = group.receive(into, 0, count);
        expect(receipt.from == 0 && receipt.tag == count && receipt.bytes == 8 * count, "the receipt");
        expect(same_bits(into.span().first(count), sent) && into.span().back() == 7, "the message");
      }
    }
  });
}

TEST_CASE("random traffic among all ranks, themselves included, is matched by tag and in order") {
  constexpr Rank size = 4;
  constexpr std::uint64_t messages = 60;
  const auto seed_of = [](Rank from, Rank to, std::uint64_t index) { return noise(from * size + to, index); };
  const auto body_of = [](std::uint64_t seed) { return noise_array(seed, (seed >> 8) % (1 << seed % 17)); };
  const auto tag_of = [](std::uint64_t seed) { return (seed >> 32) % 3; };
  on_each_transport(size, [&](Group& group) {
    std::vector<Array<std::uint64_t>> bodies;
    std::vector<Request> sends;
    for (std::uint64_t index = 0; index < messages * size; ++index) {
      const auto seed = seed_of(group.rank(), index % size, index / size);
      bodies.emplace_back(group, (seed >> 40) % 2, body_of(seed));
      sends.push_back(group.start().send(bodies.back(), index % size, tag_of(seed)));
    }
    // The last tag first, so that most messages come before their receive.
    for (const Tag tag : {2, 0, 1}) {
      for (std::uint64_t index = 0; index < messages * size; ++index) {
        const auto seed = seed_of(index % size, group.rank(), index / size);
        if (tag_of(seed) == tag)
          expect(same_bits(*group.borrow<std::uint64_t>(index % size, tag), body_of(seed)), "a message");
      }
    }
    for (auto& send : sends) send.wait();
  });
}

TEST_CASE("a receive from any rank with any tag tells whose message it took, in the group's own ranks") {
  on_each_transport(5, [](Group& world) {
    const auto group = world.split(0, -static_cast<int>(world.rank()));
    const auto rank = group.rank();
    if (rank != 0) return void(group.send(one(rank), 0, 100 + rank));
    Rank senders = 0;
    for (Rank sender = 0, turn = 1; turn < 5; ++turn) {
      const auto receipt = group.receive(one(sender), any_rank, any_tag);
      expect(receipt.from == sender && receipt.tag == 100 + sender, "the receipt");
      senders |= 1 << sender;
    }
    expect(senders == 0b11110, "the senders");
  });
}

TEST_CASE("receives take messages in the order in which they were started, and never another group's") {
  on_each_transport(2, [](Group& group) {
    const auto twin = group.split(0);
    std::array<int, 4> got{};
    if (group.rank() == 0) {
      std::array requests{
          twin.start().receive(one(got[3]), any_rank, any_tag), group.start().receive(one(got[0]), 1),
          group.start().receive(one(got[1]), any_rank, any_tag), group.start().receive(one(got[2]), 1)};
      expect(!requests[1].test(), "a request that cannot have ended");
      group.barrier();
      for (auto& request : requests) {
        while (!request.test()) continue;
      }
      return expect(got == std::array{1, 2, 3, 4}, "the order");
    }
    group.barrier();
    for (const int value : {1, 2, 3, 4}) (value == 4 ? twin : group).send(one(value), 0);
  });
}

TEST_CASE("a small message goes before its receive, and a large one waits for it") {
  on_each_transport(2, [](Group& group) {
    std::vector<char> small(1000);
    std::vector<char> large(1 << 20);
    if (group.rank() == 1) {
      group.barrier();
      group.receive(large, 0, 2);
      return void(group.receive(small, 0, 1));
    }
    group.send(small, 1, 1);
    auto sending = group.start().send(large, 1, 2);
    expect(group.traffic().eager_messages == 1 && group.traffic().rendezvous_messages == 1, "the counters");
    expect(!sending.test(), "a large send before its receive");
    group.barrier();
    sending.wait();
  });
}

TEST_CASE("a flood of messages that nobody receives yet takes a bounded amount of memory") {
  on_each_transport(2, [](Group& group) {
    constexpr std::size_t messages = 2000;
    auto body = noise_array(1, 1000);
    if (group.rank() == 0) {
      std::vector<Request> sends(messages);
      for (auto& send : sends) send = group.start().send(body, 1);
      group.barrier();
      sends.clear();
      // The credit has come back.
      group.barrier();
      const auto before = group.traffic().eager_messages;
      group.send(body, 1);
      return expect(group.traffic().eager_messages == before + 1, "a message after the flood");
    }
    group.barrier();
    for (std::size_t index = 0; index < messages; ++index) group.receive(body, 0);
    group.barrier();
    group.receive(body, 0);
    const auto peak = group.traffic().peak_early_bytes;
    expect(peak > 500'000 && peak < 1'300'000, fmt::format("a peak of {} bytes for 16 MB of messages", peak));
  });
}

TEST_CASE("a pool buffer is read in place on its worker, and its send ends only when it is released") {
  const auto body = [](Group& group) {
    const auto sent = noise_array(2, 100'000);
    if (group.rank() == 0) {
      const Array buffer(group, true, sent);
      auto sending = group.start().send(buffer, 1);
      group.barrier();
      expect(!sending.test(), "a send whose buffer is still borrowed");
      buffer.span()[0] = 5;
      group.barrier();
      return void(sending.wait());
    }
    const auto borrowed = group.borrow<std::uint64_t>(0);
    expect(same_bits(*borrowed, sent), "the buffer");
    group.barrier();
    group.barrier();
    expect((*borrowed)[0] == 5, "the very memory that the sender writes");
    expect(group.traffic().borrowed_bytes == 800'000 && group.traffic().pool_allocations == 0,
           "the counters");
  };
  CHECK_NOTHROW(run_ranks(2, body));
}

TEST_CASE("between dies a loan is copied only while it is small and the pool has room to spare") {
  const auto in_place = [](std::size_t count, std::uint64_t memory_bytes) {
    std::uint64_t borrowed_bytes = 0;
    const auto body = [&](Group& group) {
      pretend_cores(group, true);
      const Array data(group, true, noise_array(group.rank(), count));
      const auto borrowed = group.borrow_broadcast(data, 0);
      // The root is not kept in its call by a reader who holds on.
      group.barrier();
      expect(same_bits(*borrowed, noise_array(0, count)), "the loan");
      if (group.rank() == 1) borrowed_bytes = group.traffic().borrowed_bytes;
    };
    run_ranks(2, body, {.memory_bytes = memory_bytes});
    return borrowed_bytes == 8 * count;
  };
  CHECK_FALSE(in_place(100'000, 1 << 30));
  CHECK(in_place(100'000, 1 << 20));
  CHECK(in_place(1'000'000, 1 << 30));
}

TEST_CASE("ordinary memory that is unmapped and comes back at the same address is sent as it is now") {
  on_each_transport(2, [](Group& group) {
    constexpr std::size_t count = 1 << 17;
    constexpr int flags = MAP_PRIVATE | MAP_ANONYMOUS;
    void* address = ::mmap(nullptr, 8 * count, PROT_NONE, flags, -1, 0);
    for (std::uint64_t turn = 0; turn < 4; ++turn) {
      expect(::mmap(address, 8 * count, PROT_READ | PROT_WRITE, flags | MAP_FIXED, -1, 0) == address,
             "the address");
      const std::span data(static_cast<std::uint64_t*>(address), count);
      if (group.rank() == turn % 2) std::ranges::copy(noise_array(turn, count), data.begin());
      group.broadcast(data, turn % 2);
      expect(same_bits(data, noise_array(turn, count)), "the data");
    }
    ::munmap(address, 8 * count);
  });
}

TEST_CASE("an array that is written past the caches arrives whole, wherever its parts begin") {
  constexpr std::size_t part_bytes = (std::size_t{16} << 20) + 13;
  const auto sent_by = [](Rank rank) { return noise_array(rank, part_bytes / 4 + 1); };
  const auto bytes_of = [](const auto& words) {
    return std::string_view(reinterpret_cast<const char*>(words.data()), 2 * part_bytes);
  };
  shared_memory.run(2, [&](Group& group) {
    pretend_cores(group, /*dies_apart=*/false);
    const std::array sent{sent_by(0), sent_by(1)};
    std::string out(2 * part_bytes, '\0');
    group.all_to_all(bytes_of(sent[group.rank()]), out);
    for (const Rank from : {0, 1}) {
      expect(out.substr(from * part_bytes, part_bytes) ==
                 bytes_of(sent[from]).substr(group.rank() * part_bytes, part_bytes),
             "a part");
    }
  });
}

TEST_CASE("a message of more than 4 GiB keeps its size") {
  // It is refused before a byte of it is read, so its addresses need no memory.
  constexpr std::size_t bytes = (std::size_t{4} << 30) + 3;
  void* addresses = ::mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  check_gang_fails(2, {"rank 0 sends 4294967299 bytes, but rank 1 has room for 3"}, [&](Group& group) {
    std::array<char, 3> room;
    group.rank() == 0 ? group.send(std::span(static_cast<char*>(addresses), bytes), 1)
                      : group.receive(room, 0);
  });
  ::munmap(addresses, bytes);
}

TEST_CASE("strided data travels with no packing by the user, between different layouts") {
  on_each_transport(4, [](Group& group) {
    const auto word = Layout::bytes(8);
    for (const std::uint64_t rows : {1, 2, 300, 50'001}) {
      // Three words of every five, against one of every two.
      const auto wide = Layout::vector(rows, 3, 5, word);
      const auto narrow = Layout::vector(3 * rows, 1, 2, word);
      const auto source = noise_array(rows, 5 * rows);
      std::vector<std::uint64_t> packed(3 * rows);
      std::vector<std::uint64_t> spread(6 * rows);
      for (std::size_t i = 0; i < packed.size(); ++i) spread[2 * i] = packed[i] = source[i / 3 * 5 + i % 3];

      std::vector<std::uint64_t> got(spread.size());
      if (group.rank() == 0) {
        got = source;
        group.broadcast(Strided{got.data(), wide}, 0);
        group.send(Strided{source.data(), wide}, 1);
        group.send(Array(group, true, packed), 2);
        group.send(packed, 3);
        continue;
      }
      group.broadcast(Strided{got.data(), narrow}, 0);
      expect(got == spread, "a broadcast between layouts");
      got.assign(group.rank() == 1 ? packed.size() : spread.size(), 0);
      auto receiving = group.rank() == 1 ? group.start().receive(got, 0)
                                         : group.start().receive(
                                               Strided{got.data(), Layout::vector(3 * rows, 1, 2, word)}, 0);
      receiving.wait();
      expect(got == (group.rank() == 1 ? packed : spread), "a message with a layout at one end");
    }
  });
}

TEST_CASE("a pool keeps its buffers apart, reuses freed memory, and refuses more than the task has") {
  const auto body = [](Group& group) {
    std::mt19937_64 random(1);
    std::vector<std::pair<PoolBuffer<char>, char>> held(20);
    for (int turn = 0; turn < 1000; ++turn) {
      auto& [buffer, mark] = held[random() % held.size()];
      expect(std::ranges::count(buffer, mark) == std::ssize(buffer), "a buffer's contents");
      buffer = group.allocate<char>(random() % (1 << random() % 21));
      std::ranges::fill(buffer, mark = static_cast<char>(turn));
    }
    held.clear();
    expect(group.traffic().pool_bytes == 0, "what is in use");
    const auto all = group.allocate<char>(32 << 20);
    (void)group.allocate<char>(1);
  };
  CHECK(error_of([&] { run_ranks(1, body, {.memory_bytes = 32 << 20}); }) ==
        "rank 0 is short of memory: it needs 1 B more for pool buffers and declared calls, which hold 32 MiB "
        "of its "
        "32 MiB; raise the stage's `memory`");
}

TEST_CASE("data crosses to another worker once, however many ranks there need it") {
  const auto body = [](Group& group) {
    const auto sent_by = [&](auto call) {
      const auto before = group.traffic().network_bytes;
      call();
      return group.reduced(group.traffic().network_bytes - before, Reduce::sum);
    };
    for (const std::size_t bytes : {800, 800'000}) {
      std::vector<char> data(bytes);
      const auto own = std::span(data).subspan(bytes / 8 * group.rank(), bytes / 8);
      expect(sent_by([&] { group.broadcast(data, 5); }) == bytes, "a broadcast");
      expect(sent_by([&] { group.all_gather(own, data); }) == bytes, "an all-gather");
      expect(sent_by([&] { group.all_reduce(data, Reduce::max); }) == 2 * bytes, "an all-reduce");
    }
  };
  CHECK_NOTHROW(run_ranks(8, body, {.places = {0, 0, 0, 0, 1, 1, 1, 1}}));
}

TEST_CASE("tens of thousands of requests wait at once, and match in any order") {
  constexpr std::size_t count = 30'000;
  const auto body = [](Group& group) {
    const auto other = 1 - group.rank();
    const auto sent = noise_array(group.rank(), count);
    std::vector<std::uint64_t> got(count);
    std::vector<Request> requests;
    const auto receive = [&](Tag tag) {
      requests.push_back(group.start().receive(one(got[tag]), tag % 3 == 0 ? any_rank : other, tag));
    };
    // Half of the receives come before their messages, and half after.
    for (Tag tag = count; tag > 0; tag -= 2) receive(tag - 1);
    for (Tag tag = 0; tag < count; ++tag) requests.push_back(group.start().send(one(sent[tag]), other, tag));
    group.barrier();
    for (Tag tag = count; tag > 0; tag -= 2) receive(tag - 2);
    for (auto& request : requests) request.wait();
    expect(got == noise_array(other, count), "the messages");
  };
  for (const auto& transport : {shared_memory, tcp}) CHECK_NOTHROW(transport.run(2, body));
}

TEST_CASE("a receive with any tag takes the oldest of the messages that wait") {
  on_each_transport(2, [](Group& group) {
    const std::span<int> nothing;
    for (const Tag tag : {7, 3, 9, 1}) group.send(nothing, 1 - group.rank(), tag);
    group.barrier();
    group.receive(nothing, any_rank, 3);
    for (const Tag tag : {7, 9, 1}) expect(group.receive(nothing, any_rank, any_tag).tag == tag, "the order");
  });
}

TEST_CASE("many ranks on one core all-reduce in the usual order, with two messages a rank") {
  constexpr Rank size = 17;
  const auto body = [](Group& group) {
    std::vector<std::uint64_t> level(size);
    std::iota(level.begin(), level.end(), 0);
    for (Rank width = 1; width < size; width *= 2) {
      for (Rank left = 0; left + width < size; left += 2 * width)
        level[left] = noise(level[left], level[left + width]);
    }
    expect(group.reduced(std::uint64_t{group.rank()}, &noise) == level[0], "the result");
    expect(group.reduced(group.traffic().eager_messages, Reduce::sum) == 2 * (size - 1), "the messages");
  };
  // On a thread of its own, whose affinity the ranks inherit.
  auto gang = std::async(std::launch::async, [&] {
    cpu_set_t core{};
    CPU_SET(::sched_getcpu(), &core);
    expect(::sched_setaffinity(0, sizeof core, &core) == 0, "the affinity");
    run_ranks(size, body);
  });
  CHECK_NOTHROW(gang.get());
}

}  // namespace
}  // namespace shoal::test
