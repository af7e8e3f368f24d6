#include <doctest/doctest.h>

#include <cstdlib>
#include <new>

#include "placement/ledger.hpp"
#include "rig.hpp"

namespace {
std::size_t allocations = 0;
}

#ifdef __SANITIZE_ADDRESS__
// The sanitizer has its own `new`, and calls this.
extern "C" void __sanitizer_malloc_hook(const volatile void* /*memory*/, std::size_t /*size*/) {
  ++allocations;
}
#else
[[gnu::noinline]] void* operator new(std::size_t size) {
  ++allocations;
  if (void* const memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
#endif

namespace shoal::placement {
namespace {

TEST_CASE("resource arithmetic, headroom and user limits allocate nothing") {
  const std::size_t at_start = allocations;
  Ledger ledger;
  const Resources capacity = ledger.types.enter(units(100, 100, 100));
  ledger.tree.configure(std::vector<QueueConfig>{{.path = "a", .guarantee = 0.5, .max = 0.5},
                                                 {.path = "a.b", .guarantee = 1, .user_min_share = 0.25}});
  Demand& demand = ledger.tree.add_demand(ledger.tree.add_job({"a.b", "ana"}),
                                          ledger.shapes.acquire({.resources = units(1, 2, 1)}, ledger.types));
  ledger.nodes.reshape();
  ledger.tree.rescale(capacity);
  ledger.tree.set_waiting(demand, 1000);
  REQUIRE(allocations > at_start);

  const std::size_t before = allocations;
  const Resources& request = demand.shape->request;
  const Resources mixed = min(max(request * 3 + request - request, request), fraction_of(capacity, 0.5));
  const std::uint32_t fitting = times_fitting(mixed, capacity, 1000);
  const double share = ledger.tree.scale().dominant(rarest_first(mixed, capacity));
  while (!ledger.tree.over_user_limit(demand) && FairTree::capping(demand) == nullptr)
    ledger.tree.charge(demand);
  ledger.tree.refund(demand);
  const Resources headroom = ledger.tree.headroom(*demand.queue);
  const std::size_t during = allocations - before;

  CHECK(during == 0);
  CHECK(fitting == 16);
  CHECK(share == doctest::Approx(0.06));
  CHECK(ledger.types.named(headroom) == units(26, 2, 26));
}

}  // namespace
}  // namespace shoal::placement
