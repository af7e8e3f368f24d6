#include "groups/index.hpp"

#include <doctest/doctest.h>

#include <random>
#include <set>
#include <vector>

namespace shoal::test {
namespace {

std::uint64_t looks_at_keys = 0;

struct Numbered {
  [[nodiscard]] std::size_t key() const {
    ++looks_at_keys;
    return number;
  }

  std::size_t number = 0;
  groups::Branches<Numbered> branches;
};

using NumberIndex = groups::Index<Numbered, &Numbered::branches, &Numbered::key>;

std::vector<Numbered> numbered_nodes(std::size_t count) {
  std::vector<Numbered> nodes(count);
  for (std::size_t number = 0; number < count; ++number) nodes[number].number = number;
  return nodes;
}

TEST_CASE("an index holds what a set holds after random insertions and removals") {
  auto nodes = numbered_nodes(200);
  NumberIndex index;
  std::set<std::size_t> reference;
  std::mt19937_64 random(1);
  for (int turn = 0; turn < 5000; ++turn) {
    auto& node = nodes[random() % nodes.size()];
    if (reference.erase(node.number) != 0) {
      index.remove(node);
    } else {
      reference.insert(node.number);
      index.insert(node);
    }
    const std::size_t key = random() % nodes.size();
    const auto wanted = reference.lower_bound(key);
    REQUIRE(index.first_from(key) == (wanted == reference.end() ? nullptr : &nodes[*wanted]));
  }
  std::vector<std::size_t> walked;
  index.for_each([&](const Numbered& node) { walked.push_back(node.number); });
  CHECK(walked == std::vector(reference.begin(), reference.end()));
}

TEST_CASE("an index stays shallow when its nodes come in order") {
  auto nodes = numbered_nodes(50'000);
  NumberIndex index;
  for (auto& node : nodes) index.insert(node);
  looks_at_keys = 0;
  for (auto& node : nodes) REQUIRE(index.first_from(node.number) == &node);
  CHECK(looks_at_keys < 40 * nodes.size());
}

}  // namespace
}  // namespace shoal::test
