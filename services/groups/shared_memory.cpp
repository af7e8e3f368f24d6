#include "groups/shared_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

namespace shoal::groups {
namespace {

/// Rings shrink as their number grows, so that a rank's rings hold about 2 MiB.
std::uint32_t ring_bytes_among(Rank neighbors) {
  return std::clamp(std::bit_floor(2 * mib / neighbors), 16 * kib, 256 * kib);
}

std::uint64_t doorbell_bytes(Rank neighbors) { return round_up(divide_up(neighbors, 8), apart_bytes); }

std::uint64_t ring_offset(Rank neighbor, Rank neighbors) {
  return apart_bytes + doorbell_bytes(neighbors) + neighbor * (sizeof(Ring) + ring_bytes_among(neighbors));
}

std::uint64_t pool_offset(Rank neighbors) {
  return round_up(ring_offset(neighbors, neighbors), blocks::segment_bytes);
}

}  // namespace

Fd SharedMemory::make(Rank neighbors, std::uint64_t pool_bytes) {
  constexpr std::string_view what = "cannot make a rank's shared memory";
  Fd memfd(checked(::memfd_create("shoal-rank", MFD_CLOEXEC), what));
  const auto bytes = pool_offset(neighbors) + round_up(pool_bytes, blocks::segment_bytes);
  checked(::ftruncate(memfd.get(), static_cast<off_t>(bytes)), what);
  return memfd;
}

SharedMemory::SharedMemory(int memfd, Rank neighbors)
    : mapping_(memfd), neighbors_(neighbors), ring_bytes_(ring_bytes_among(neighbors)) {
  const auto bytes = checked(::lseek(memfd, 0, SEEK_END), "cannot measure a rank's shared memory");
  pool_ = mapping_.at(pool_offset(neighbors), bytes - pool_offset(neighbors));
}

std::atomic<bool>& SharedMemory::asleep() const {
  return *reinterpret_cast<std::atomic<bool>*>(mapping_.at(0, 1).data());
}

Doorbell SharedMemory::doorbell() const {
  return {*reinterpret_cast<std::atomic<bool>*>(mapping_.at(1, 1).data()),
          reinterpret_cast<std::atomic<std::uint64_t>*>(
              mapping_.at(apart_bytes, doorbell_bytes(neighbors_)).data())};
}

Ring& SharedMemory::ring_from(Rank neighbor) const {
  return *reinterpret_cast<Ring*>(mapping_.at(ring_offset(neighbor, neighbors_), sizeof(Ring)).data());
}

}  // namespace shoal::groups
