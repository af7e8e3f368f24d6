// Large messages over TCP in the clear, which the socket reads from the sender's own memory.
#include <sys/socket.h>
#include <unistd.h>

#include "base/units.hpp"
#include "gangs.hpp"
#include "groups/page_pipe.hpp"

namespace shoal::test {
namespace {

constexpr std::size_t lent_values = 8 * mib / sizeof(std::uint64_t) + 3;

std::pair<Fd, Fd> socket_pair() {
  std::array<int, 2> ends{};
  REQUIRE(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) == 0);
  return {Fd(ends[0]), Fd(ends[1])};
}

TEST_CASE("a large array may change as soon as its send has ended") {
  tcp.run(2, [](Group& group) {
    std::vector<std::uint64_t> values(lent_values);
    auto call = group.rank() == 0 ? group.declare().send(values, 1) : group.declare().receive(values, 0);
    for (std::uint64_t turn = 0; turn < 4; ++turn) {
      const auto wanted = noise_array(turn, lent_values);
      if (group.rank() == 0) std::ranges::copy(wanted, values.begin());
      call.start();
      call.wait();
      expect(group.rank() == 0 || values == wanted, "the message");
      std::ranges::fill(values.rbegin(), values.rend(), 0);
    }
  });
}

TEST_CASE("large parts for several workers at once each reach their own") {
  constexpr Rank ranks = 3;
  tcp.run(ranks, [](Group& group) {
    std::vector<std::uint64_t> out(ranks * lent_values);
    group.all_to_all(noise_array(group.rank(), out.size()), out);
    for (std::size_t i = 0; i < out.size(); ++i)
      expect(out[i] == noise(i / lent_values, group.rank() * lent_values + i % lent_values), "a part");
  });
}

TEST_CASE("a pipe that holds one socket's pages refuses another's") {
  const auto [full, unread] = socket_pair();
  const auto [other, its_reader] = socket_pair();
  const std::string bytes(8 * mib, 'x');
  groups::PagePipe pipe;
  std::string_view left = bytes;
  while (const auto written = pipe.write(full.get(), left).value()) left.remove_prefix(written);
  CHECK(left.size() < bytes.size());
  CHECK_FALSE(pipe.write(other.get(), bytes));
}

TEST_CASE("pages for a closed socket raise no signal") {
  const Fd socket = socket_pair().first;
  CHECK_FALSE(groups::PagePipe().write(socket.get(), "some bytes"));
}

}  // namespace
}  // namespace shoal::test
