#include "shoal/window.hpp"

#include "gangs.hpp"

namespace shoal::test {
namespace {

TEST_CASE("puts and gets reach every rank's window by the next fence, in either kind of memory") {
  constexpr Rank size = 5;
  on_each_transport(size, [](Group& group) {
    for (const std::size_t count : {1, 20'001}) {
      // Each rank owns one row of every window.
      const Array shown(group, group.rank() % 2 == 0,
                        std::vector<std::uint64_t>(size * count + group.rank()));
      Window window(group, shown.span());
      expect(window.size(3) == size * count + 3, "another rank's size");
      for (Rank target = 0; target < size; ++target)
        window.put(noise_array(group.rank() * size + target, count), target, group.rank() * count);
      window.fence();
      for (Rank row = 0; row < size; ++row)
        expect(same_bits(shown.span().subspan(row * count, count),
                         noise_array(row * size + group.rank(), count)),
               "a put");

      std::vector<std::vector<std::uint64_t>> got(size * size, std::vector<std::uint64_t>(count));
      for (Rank index = 0; index < got.size(); ++index)
        window.get(got[index], index % size, index / size * count);
      window.fence();
      for (Rank index = 0; index < got.size(); ++index)
        expect(got[index] == noise_array(index, count), "a get");
    }
  });
}

TEST_CASE("accumulates apply in the order of their ranks, on each transport") {
  on_each_transport(4, [](Group& group) {
    // Only this order loses the 1 and keeps the 3.
    const std::array terms{1e30, 1.0, -1e30, 3.0};
    const Array shown(group, true, std::vector{0.0, 2.0});
    Window window(group, shown.span());
    for (Rank target = 0; target < 4; ++target) {
      window.accumulate(one(terms[group.rank()]), target, 0, Reduce::sum);
      window.accumulate(std::array{1.0 + group.rank()}, target, 1, Reduce::product);
    }
    window.fence();
    expect(shown.span()[0] == 3 && shown.span()[1] == 48, "the totals");
  });
}

TEST_CASE("what a get has put into a window is there for all after the fence") {
  const auto body = [](Group& group) {
    constexpr std::size_t count = 20'000;
    const Array shown(group, true, std::vector<std::uint64_t>(count));
    Window window(group, shown.span());
    for (std::uint64_t turn = 1; turn < 30; ++turn) {
      if (group.rank() == 2) std::ranges::fill(shown.span(), turn);
      window.fence();
      if (group.rank() == 1) window.get(shown.span(), 2, 0);
      window.fence();
      std::uint64_t last = 0;
      window.get(one(last), 1, count - 1);
      window.fence();
      expect(last == turn, "what rank 1 has got");
    }
  };
  CHECK_NOTHROW(run_ranks(3, body, {.places = {0, 0, 1}, .encrypt = false}));
}

TEST_CASE("ranks that fence different windows get an error that names them") {
  check_gang_fails(2, {"ranks 0 and 1 disagree on a fence"}, [](Group& group) {
    std::vector<int> small(1);
    std::vector<int> large(100);
    std::array windows{Window(group, std::span(small)), Window(group, std::span(large))};
    windows[group.rank()].put(std::array{1}, 0, 99 * group.rank());
    windows[group.rank()].fence();
  });
}

TEST_CASE("a window refuses what lies outside it, and is not dropped with work undone") {
  const auto with_window = [](auto use) {
    return [=](Group& group) {
      std::vector<int> shown(4);
      Window window(group, std::span(shown));
      if (group.rank() == 0) use(window);
    };
  };
  check_gang_fails(2, {"rank 0 reaches for 2 elements from 3 on, but the window of rank 1 has 4"},
                   with_window([](auto& window) { window.put(std::array{1, 2}, 1, 3); }));
  check_gang_fails(2, {"there is no rank 2 in a window of 2 ranks"},
                   with_window([](auto& window) { window.get({}, 2, 0); }));
  check_gang_fails(2, {"rank 0 dropped a window with no fence"},
                   with_window([](auto& window) { window.put(std::array{1}, 1, 0); }));
}

TEST_CASE("ranks that show different types in a window get an error that names them") {
  const auto showing = [](auto usual, auto odd) {
    return [=](Group& group) mutable {
      if (group.rank() == 2) return Window<decltype(odd)>(group, {&odd, 1}).fence();
      Window<decltype(usual)>(group, {&usual, 1}).fence();
    };
  };
  check_gang_fails(3, {"ranks 0 and 2 disagree on a window: rank 0 shows int32, and rank 2 shows float32"},
                   showing(0, 0.0F));
  check_gang_fails(3, {"rank 0 shows 4-byte values, and rank 2 shows uint32"},
                   showing(std::array<char, 4>{}, 0U));
}

}  // namespace
}  // namespace shoal::test
