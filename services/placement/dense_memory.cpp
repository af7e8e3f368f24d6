#include "placement/dense_memory.hpp"

#include <sys/mman.h>

#include <array>
#include <memory_resource>
#include <mutex>
#include <utility>

#include "base/units.hpp"
#include "placement/prefetch.hpp"

namespace shoal::placement {
namespace {

constexpr std::size_t huge_page_bytes = 2 * mib;

/// The heap would keep a larger block for good. ASan must see every object.
#ifdef __SANITIZE_ADDRESS__
constexpr std::size_t largest_pooled_bytes = 0;
#else
constexpr std::size_t largest_pooled_bytes = 256 * kib;
#endif

class HugePages final : public std::pmr::memory_resource {
  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    void* const memory = ::operator new(bytes, std::align_val_t{huge_page_bytes});
    if (std::exchange(has_grown_, true)) ::madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
  }
  void do_deallocate(void* memory, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    ::operator delete(memory, std::align_val_t{huge_page_bytes});
  }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }

  bool has_grown_ = false;
};

struct FreeBlock {
  FreeBlock* next;
};

/// A pool resource would keep each size apart, and so put a job, its user and its demand on three pages.
struct Heap {
  std::mutex mutex;
  HugePages pages;
  std::pmr::monotonic_buffer_resource regions{huge_page_bytes, &pages};
  std::array<FreeBlock*, largest_pooled_bytes / cache_line_bytes + 1> free_by_lines{};
};

/// It is never destroyed, since a scheduler's thread may still run while the process exits.
Heap& heap() {
  static auto* const heap = new Heap;
  return *heap;
}

}  // namespace

void* allocate_dense(std::size_t bytes, std::size_t alignment) {
  if (bytes > largest_pooled_bytes) return std::pmr::new_delete_resource()->allocate(bytes, alignment);
  const std::scoped_lock lock(heap().mutex);
  const std::size_t lines = divide_up(bytes, cache_line_bytes);
  FreeBlock*& first = heap().free_by_lines[lines];
  if (first != nullptr) return std::exchange(first, first->next);
  return heap().regions.allocate(lines * cache_line_bytes, cache_line_bytes);
}

void free_dense(void* memory, std::size_t bytes, std::size_t alignment) {
  if (bytes > largest_pooled_bytes)
    return std::pmr::new_delete_resource()->deallocate(memory, bytes, alignment);
  const std::scoped_lock lock(heap().mutex);
  FreeBlock*& first = heap().free_by_lines[divide_up(bytes, cache_line_bytes)];
  first = new (memory) FreeBlock{first};
}

}  // namespace shoal::placement
