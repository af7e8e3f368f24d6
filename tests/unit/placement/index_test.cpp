// The structures that make a placement fast, each beside the obvious way to get its answer.
#include <doctest/doctest.h>

#include <algorithm>
#include <random>

#include "placement/ledger.hpp"
#include "rig.hpp"

namespace shoal::placement {
namespace {

TEST_CASE("a ranking visits the wanted contenders in order, however they come, move and go") {
  std::mt19937_64 random(1);
  // The larger sizes split and merge runs, and the fewer ranks put equal ones on both sides of a split.
  for (const auto& [size, ranks] :
       {std::pair<std::size_t, Rank>{3, 100}, {40, 5}, {1500, 3}, {1500, Rank{1} << rank_bits}}) {
    Ranking ranking;
    std::vector<Contender> contenders(size);
    const auto some_shapes = [&] { return ShapeMask{1} << random() % 6 | ShapeMask{1} << random() % 6; };
    for (std::size_t step = 0; step < 24'000; ++step) {
      Contender& changed = contenders[random() % size];
      const bool filling = step / 6000 % 2 == 0;
      if (random() % 3 == 0) {
        ranking.rerank(changed, random() % ranks);
      } else {
        const bool waits = random() % 20 < (filling ? 18U : 1U);
        ranking.update(changed, random() % ranks, waits ? on_page(some_shapes(), random() % 2) : 0);
      }
      if (random() % size > 8) continue;

      // The second search can use what the first has found.
      for (int search = 0; search < 2; ++search) {
        ShapeSet wanted;
        for (std::size_t page = 0; page < 2; ++page) wanted.add(page, random() % 3 == 0 ? 0 : some_shapes());
        std::vector<const Contender*> expected;
        ShapeMask all = 0;
        for (const Contender& each : contenders) {
          if (wanted.may_meet(each.shapes)) expected.push_back(&each);
          all |= each.shapes;
        }
        std::vector<const Contender*> visited;
        ranking.visit(wanted, [&](const Contender& each) { return visited.emplace_back(&each) == nullptr; });
        REQUIRE(std::ranges::is_sorted(visited, {}, &Contender::rank));
        std::ranges::sort(visited);
        REQUIRE(visited == expected);
        REQUIRE(ranking.shapes() == all);
      }
    }
  }
}

TEST_CASE("a page finds just the shapes that fit, whether their amounts are close together or far apart") {
  std::mt19937_64 random(2);
  for (int trial = 0; trial < 100; ++trial) {
    TypeTable types;
    types.enter(units(1, 1));
    ShapeTable table;
    std::vector<const Shape*> shapes;
    const auto amount = [&] { return static_cast<Amount>(random() >> (14 + random() % 50)); };
    for (auto count = 1 + random() % shapes_per_page; count > 0; --count) {
      shapes.push_back(&table.acquire({.resources = {{"cpu", amount()}, {"memory", amount()}}}, types));
    }
    ShapePage& page = table.pages()[0];
    page.sort();
    for (int probe = 0; probe < 100; ++probe) {
      const auto near = [&](ResourceType type) {
        return shapes[random() % shapes.size()]->request[type] + static_cast<Amount>(random() % 3) - 1;
      };
      const Resources room = Resources().with(cpu_type, near(cpu_type)).with(memory_type, near(memory_type));
      ShapeMask expected = 0;
      for (const Shape* shape : shapes) expected |= shape->request.fits_in(max(room, {})) ? shape->mask() : 0;
      REQUIRE(page.fitting(room) == expected);
    }
  }
}

TEST_CASE("equal users go on taking turns when the count of turns starts again") {
  Ledger ledger;
  const Resources capacity = ledger.types.enter(units(1));
  ledger.tree.configure(ClusterConfig().queues);
  for (const char* user : {"ana", "bo", "cy"}) {
    Shape& shape = ledger.shapes.acquire({.resources = units(1)}, ledger.types);
    ledger.tree.set_waiting(ledger.tree.add_demand(ledger.tree.add_job({.user = user}), shape), 1);
  }
  ledger.nodes.reshape();
  ledger.tree.rescale(capacity);
  const auto serve_next = [&] {
    Demand& demand = *ledger.tree.first(ledger.shapes.fitting(capacity), [](const Demand&) { return true; });
    ledger.tree.charge(demand);
    ledger.tree.refund(demand);
    ledger.tree.finish_refunds();
    return demand.id;
  };

  // The turns in between are spent by a task that asks for nothing.
  Demand& idle =
      ledger.tree.add_demand(ledger.tree.add_job({.user = "di"}), ledger.shapes.acquire({}, ledger.types));
  for (int turn = 0; turn < (1 << (rank_bits - 32)) - 20; ++turn) ledger.tree.charge(idle);
  std::map<DemandId, int> served;
  for (int turn = 0; turn < 60; ++turn) ++served[serve_next()];
  REQUIRE(served.size() == 3);
  for (const auto& [demand, turns] : served) CHECK(std::abs(turns - 20) <= 1);
}

}  // namespace
}  // namespace shoal::placement
