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

/// A bit for each neighbor, which tells a rank with many of them which links have news.
class Doorbell {
 public:
  static constexpr std::size_t word_bits = 64;

  Doorbell(std::atomic<bool>& in_use, std::atomic<std::uint64_t>* words) : in_use_(in_use), words_(words) {}

  /// For its owner, before any neighbor maps it.
  void put_to_use() const { in_use_ = true; }
  [[nodiscard]] bool in_use() const { return in_use_; }

  void ring(Rank neighbor) const {
    words_[neighbor / word_bits].fetch_or(std::uint64_t{1} << neighbor % word_bits,
                                          std::memory_order_release);
  }
  /// Clears a word, and returns who had rung.
  [[nodiscard]] std::uint64_t take(std::size_t word) const {
    return words_[word].load(std::memory_order_relaxed) == 0
               ? 0
               : words_[word].exchange(0, std::memory_order_acquire);
  }

 private:
  std::atomic<bool>& in_use_;
  std::atomic<std::uint64_t>* words_;
};

/// One rank's sparse memfd, as any rank of its worker maps it: a flag, a doorbell, a ring from each of them,
/// and its pool.
class SharedMemory {
 public:
  static Fd make(Rank neighbors, std::uint64_t pool_bytes);

  SharedMemory(int memfd, Rank neighbors);

  /// Set while the owner sleeps, or is about to.
  [[nodiscard]] std::atomic<bool>& asleep() const;
  [[nodiscard]] Doorbell doorbell() const;
  [[nodiscard]] Ring& ring_from(Rank neighbor) const;
  /// A power of two.
  [[nodiscard]] std::uint32_t ring_bytes() const { return ring_bytes_; }
  /// It starts and ends with a huge page.
  [[nodiscard]] std::span<char> pool() const { return pool_; }

 private:
  blocks::Mapping mapping_;
  Rank neighbors_;
  std::uint32_t ring_bytes_;
  std::span<char> pool_;
};

}  // namespace shoal::groups
