#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace shoal::blocks {

struct ArenaCounters {
  std::uint64_t allocated = 0;  ///< Arenas taken from the heap.
  std::uint64_t recycled = 0;   ///< Arenas used again.
  /// Messages built, by their kind in `msg::Message`.
  std::array<std::uint64_t, 64> encoded{};
};

/// Recycles the buffers that frames are built and received in. Copies share one stock; any thread may use it.
class Arenas {
  struct Stock;

 public:
  /// An 8-byte-aligned buffer that returns to the stock when it is destroyed.
  class Buffer {
   public:
    Buffer() = default;
    Buffer(Buffer&&) noexcept = default;
    Buffer& operator=(Buffer&& other) noexcept;
    ~Buffer();

    [[nodiscard]] std::span<char> bytes() const { return {reinterpret_cast<char*>(words_.get()), size_}; }

   private:
    friend class Arenas;
    using Words = std::unique_ptr<std::uint64_t[]>;  // NOLINT(modernize-avoid-c-arrays): left uninitialised

    std::shared_ptr<Stock> stock_;
    Words words_;
    std::size_t size_ = 0;
  };

  Arenas();

  /// At least `min_bytes`, with any content.
  [[nodiscard]] Buffer take(std::size_t min_bytes) const;

  void count_encoded(std::size_t kind) const;
  [[nodiscard]] ArenaCounters counters() const;

 private:
  std::shared_ptr<Stock> stock_;
};

}  // namespace shoal::blocks
