#include "blocks/arena.hpp"

#include <algorithm>
#include <bit>
#include <mutex>
#include <vector>

#include "base/units.hpp"

namespace shoal::blocks {
namespace {

constexpr std::size_t smallest_arena_bytes = 512;
/// Larger ones are rare, and go back to the heap.
constexpr std::size_t largest_kept_bytes = mib;
/// For each size, so that an idle process holds little.
constexpr std::size_t max_kept_bytes = mib;

}  // namespace

struct Arenas::Stock {
  std::mutex mutex;
  std::array<std::vector<Buffer::Words>, std::bit_width(largest_kept_bytes) + 1> idle;
  ArenaCounters counters;
};

Arenas::Buffer& Arenas::Buffer::operator=(Buffer&& other) noexcept {
  std::swap(stock_, other.stock_);
  std::swap(words_, other.words_);
  std::swap(size_, other.size_);
  return *this;
}

Arenas::Buffer::~Buffer() {
  if (!words_ || size_ > largest_kept_bytes) return;
  const std::lock_guard lock(stock_->mutex);
  auto& idle = stock_->idle[std::bit_width(size_)];
  if (idle.size() * size_ < max_kept_bytes) idle.push_back(std::move(words_));
}

Arenas::Arenas() : stock_(std::make_shared<Stock>()) {}

Arenas::Buffer Arenas::take(std::size_t min_bytes) const {
  const bool kept = min_bytes <= largest_kept_bytes;
  Buffer buffer;
  buffer.stock_ = stock_;
  buffer.size_ = kept ? std::bit_ceil(std::max(min_bytes, smallest_arena_bytes)) : round_up(min_bytes, 8);
  const std::lock_guard lock(stock_->mutex);
  if (auto* idle = kept ? &stock_->idle[std::bit_width(buffer.size_)] : nullptr; idle && !idle->empty()) {
    buffer.words_ = std::move(idle->back());
    idle->pop_back();
    ++stock_->counters.recycled;
  } else {
    buffer.words_.reset(new std::uint64_t[buffer.size_ / 8]);
    ++stock_->counters.allocated;
  }
  return buffer;
}

void Arenas::count_encoded(std::size_t kind) const {
  const std::lock_guard lock(stock_->mutex);
  ++stock_->counters.encoded.at(kind);
}

ArenaCounters Arenas::counters() const {
  const std::lock_guard lock(stock_->mutex);
  return stock_->counters;
}

}  // namespace shoal::blocks
