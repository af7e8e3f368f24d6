#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "base/system.hpp"
#include "blocks/mapping.hpp"
#include "groups/message.hpp"

namespace shoal::groups {

/// Two lines, since processors fetch them in pairs.
inline constexpr std::size_t apart_bytes = 128;

/// The way from one rank to another on its worker. Each slot announces a header, a piece of a payload, or
/// both. The pieces lie in a ring of bytes that follows this struct.
struct Ring {
  static constexpr std::uint32_t slot_count = 256;

  struct alignas(64) Slot {
    std::atomic<std::uint32_t> number;  ///< From 1. Written last.
    std::uint32_t piece_bytes;
    Header header;
  };
  static_assert(sizeof(Slot) == 64);

  /// Counts that wrap around.
  struct Position {
    std::uint32_t slots = 0;
    std::uint32_t bytes = 0;
  };

  alignas(apart_bytes) std::atomic<Position> read;
  /// Written with each offer, for the reader to measure its distance by.
  alignas(apart_bytes) std::atomic<std::uint32_t> beacon;
  alignas(apart_bytes) std::array<Slot, slot_count> slots;

  [[nodiscard]] char* pieces() { return reinterpret_cast<char*>(this + 1); }
};

/// One rank's sparse memfd, as any rank of its worker maps it: a flag, a ring from each of them, and its
/// pool.
class SharedMemory {
 public:
  static Fd make(Rank neighbors, std::uint64_t pool_bytes);

  SharedMemory(int memfd, Rank neighbors);

  /// Set while the owner sleeps, or is about to.
  [[nodiscard]] std::atomic<bool>& asleep() const;
  [[nodiscard]] Ring& ring_from(Rank neighbor) const;
  /// A power of two.
  [[nodiscard]] std::uint32_t ring_bytes() const { return ring_bytes_; }
  /// It starts and ends with a huge page.
  [[nodiscard]] std::span<char> pool() const { return pool_; }

 private:
  blocks::Mapping mapping_;
  std::uint32_t ring_bytes_;
  std::span<char> pool_;
};

}  // namespace shoal::groups
