#include "groups/pool.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "base/error.hpp"

namespace shoal::groups {
namespace {

using blocks::segment_bytes;

/// Freed memory is kept for reuse up to this, or up to as much as is in use.
constexpr std::uint64_t idle_bytes = 64 * mib;

/// Addresses cost nothing, and spare ones keep fragmentation from refusing what the budget allows. All of a
/// worker's pools must fit in one address space, though.
std::uint64_t capacity_for(std::uint64_t budget_bytes, Rank neighbors) {
  return std::min(2 * std::min(budget_bytes, 1024 * gib) + idle_bytes, 32 * 1024 * gib / neighbors);
}

}  // namespace

Pool::Pool(Rank rank, Rank neighbors, std::uint64_t budget_bytes)
    : rank_(rank),
      budget_bytes_(budget_bytes),
      memfd_(SharedMemory::make(neighbors, capacity_for(budget_bytes, neighbors))),
      memory_(memfd_.get(), neighbors),
      free_{{memory_.pool().size(), 0}} {}

std::shared_ptr<char> Pool::allocate(std::uint64_t bytes) {
  if (bytes == 0) return {};
  std::unique_lock lock(mutex_);
  if (bytes > budget_bytes_ - std::min(used_bytes_, budget_bytes_)) {
    fail(Fault::failed,
         "rank {} is short of memory: it needs {} more for pool buffers and declared calls, which hold {} of "
         "its {}; raise the stage's `memory`",
         rank_, format_size(bytes), format_size(used_bytes_), format_size(budget_bytes_));
  }
  bytes = round_up(bytes, apart_bytes);
  const auto fit =
      std::ranges::find_if(free_, [&](auto& range) { return range.first - range.second >= bytes; });
  if (fit == free_.end()) {
    fail(Fault::failed, "rank {} has no {} of memory in one piece in its pool; raise the stage's `memory`",
         rank_, format_size(bytes));
  }
  const auto offset = std::exchange(fit->second, fit->second + bytes);
  if (fit->second == fit->first) free_.erase(fit);
  used_bytes_ += bytes;
  ++allocations_;
  back(offset, bytes);
  lock.unlock();
  return {memory_.pool().data() + offset,
          [self = shared_from_this(), offset, bytes](char*) { self->free(offset, bytes); }};
}

void Pool::back(std::uint64_t offset, std::uint64_t bytes) {
  const auto wanted = bytes >= segment_bytes / 8 ? Backing::huge_page : Backing::small_pages;
  const auto end = divide_up(offset + bytes, segment_bytes);
  if (segments_.size() < end) segments_.resize(end);
  for (auto segment = offset / segment_bytes; segment < end; ++segment) {
    const auto before = std::exchange(segments_[segment], std::max(segments_[segment], wanted));
    if (before == Backing::none) backed_bytes_ += segment_bytes;
    if (wanted != Backing::huge_page || before == wanted) continue;
    // Other buffers may lie in the segment, so only a byte of this one may be touched.
    memory_.pool()[std::max(offset, segment * segment_bytes)] = 0;
    blocks::collapse_pages(memory_.pool().subspan(segment * segment_bytes, segment_bytes));
  }
}

void Pool::free(std::uint64_t offset, std::uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  used_bytes_ -= bytes;
  const auto end = offset + bytes;
  if (const auto before = free_.extract(offset)) offset = before.mapped();
  const auto after = free_.upper_bound(end);
  (after != free_.end() && after->second == end ? after->second : free_[end]) = offset;
  if (backed_bytes_ >
      std::min(used_bytes_ + std::max(used_bytes_, idle_bytes), budget_bytes_ + segment_bytes))
    release_idle();
}

void Pool::release_idle() {
  for (const auto& [end, offset] : free_) {
    const auto last = std::min(end / segment_bytes, segments_.size());
    for (auto segment = divide_up(offset, segment_bytes); segment < last; ++segment) {
      if (std::exchange(segments_[segment], Backing::none) == Backing::none) continue;
      ::madvise(memory_.pool().data() + segment * segment_bytes, segment_bytes, MADV_REMOVE);
      backed_bytes_ -= segment_bytes;
    }
  }
}

std::uint64_t Pool::spare_bytes() const {
  const std::lock_guard lock(mutex_);
  return budget_bytes_ - std::min(used_bytes_, budget_bytes_);
}

void Pool::report(GroupTraffic& traffic) const {
  const std::lock_guard lock(mutex_);
  traffic.pool_allocations = allocations_;
  traffic.pool_bytes = used_bytes_;
}

}  // namespace shoal::groups
