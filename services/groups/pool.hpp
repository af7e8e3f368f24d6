#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "groups/shared_memory.hpp"
#include "shoal/group.hpp"

namespace shoal::groups {

/// Deals out a rank's shared memory. It stays mapped whole in every neighbor, so no mapping can go stale.
/// Any thread may drop what it allocated.
class Pool : public std::enable_shared_from_this<Pool> {
 public:
  Pool(Rank rank, Rank neighbors, std::uint64_t budget_bytes);

  [[nodiscard]] int memfd() const { return memfd_.get(); }
  [[nodiscard]] const SharedMemory& memory() const { return memory_; }

  /// Null for no bytes. Throws if the budget would be exceeded.
  std::shared_ptr<char> allocate(std::uint64_t bytes);

  /// Set if the region lies in the pool, side by side.
  [[nodiscard]] std::optional<std::uint64_t> offset_of(const Region& region) const {
    const auto pool = memory_.pool();
    const auto offset =
        reinterpret_cast<std::uintptr_t>(region.base) - reinterpret_cast<std::uintptr_t>(pool.data());
    if (region.layout != nullptr || offset >= pool.size()) return {};
    return offset;
  }

  [[nodiscard]] std::uint64_t spare_bytes() const;
  void report(GroupTraffic& traffic) const;

 private:
  enum class Backing : std::uint8_t { none, small_pages, huge_page };

  void back(std::uint64_t offset, std::uint64_t bytes);
  void free(std::uint64_t offset, std::uint64_t bytes);
  void release_idle();

  Rank rank_;
  std::uint64_t budget_bytes_;
  Fd memfd_;
  SharedMemory memory_;

  mutable std::mutex mutex_;
  /// From end to offset, so that taking from one keeps its key.
  std::map<std::uint64_t, std::uint64_t> free_;
  std::vector<Backing> segments_;
  std::uint64_t used_bytes_ = 0;
  std::uint64_t backed_bytes_ = 0;
  std::uint64_t allocations_ = 0;
};

}  // namespace shoal::groups
