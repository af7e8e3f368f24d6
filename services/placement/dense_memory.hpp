#pragma once

#include <cstddef>
#include <memory>
#include <vector>

/// Memory for the small objects that placements reach at random, which would otherwise spend much of their
/// time on translating addresses. Objects that are made together lie together, and past 2 MiB on huge pages.
/// It is used again, but never given back to the kernel.
namespace shoal::placement {

/// `alignment` is at most a cache line.
void* allocate_dense(std::size_t bytes, std::size_t alignment);
void free_dense(void* memory, std::size_t bytes, std::size_t alignment);

template <class T>
struct DenseAllocator {
  using value_type = T;

  DenseAllocator() = default;
  template <class Other>
  explicit DenseAllocator(const DenseAllocator<Other>& /*other*/) {}

  // NOLINTBEGIN(bugprone-sizeof-expression): T may be a pointer.
  T* allocate(std::size_t count) { return static_cast<T*>(allocate_dense(count * sizeof(T), alignof(T))); }
  void deallocate(T* memory, std::size_t count) {
    free_dense(static_cast<void*>(memory), count * sizeof(T), alignof(T));
  }
  // NOLINTEND(bugprone-sizeof-expression)

  bool operator==(const DenseAllocator&) const = default;
};

template <class T>
using DenseVector = std::vector<T, DenseAllocator<T>>;

struct DenseDeleter {
  template <class T>
  void operator()(T* object) const {
    std::destroy_at(object);
    DenseAllocator<T>().deallocate(object, 1);
  }
};

template <class T>
using DensePointer = std::unique_ptr<T, DenseDeleter>;

template <class T>
DensePointer<T> make_dense() {
  return DensePointer<T>(std::construct_at(DenseAllocator<T>().allocate(1)));
}

}  // namespace shoal::placement
