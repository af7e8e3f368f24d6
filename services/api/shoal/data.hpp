#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include "shoal/layout.hpp"

/// The memory that a group's calls read and write.
namespace shoal {

template <class Container>
using ElementOf = std::remove_cvref_t<decltype(*std::data(std::declval<Container&>()))>;

/// Trivially copyable elements side by side: a vector, span, string, array or `PoolBuffer`.
template <class Container>
concept Contiguous = requires(Container& container) { std::size(container); } &&
                     std::is_trivially_copyable_v<ElementOf<Container>>;

/// One value as an array.
template <class Value>
std::span<Value, 1> one(Value& value) {
  return std::span<Value, 1>(&value, 1);
}

/// The bytes that a layout shows from `base` on. They travel packed, so the two ends' layouts may differ.
/// `send`, `receive` and `broadcast` take one.
template <class Value>
struct Strided {
  Value* base;
  const Layout& layout;
};
template <class Value>
Strided(Value*, const Layout&) -> Strided<Value>;

/// An argument of a call. Any `Contiguous` or `Strided` converts to it.
template <class Void>
struct Memory {
  Memory() = default;
  template <Contiguous Container>
  Memory(
      Container&& elements)  // NOLINT(bugprone-forwarding-reference-overload): the concept rules copies out.
      : data(std::data(elements)),
        bytes(std::size(elements) * sizeof(ElementOf<Container>)),
        element_bytes(sizeof(ElementOf<Container>)) {}
  template <class Value>
  Memory(Strided<Value> strided)
      : data(strided.base), bytes(strided.layout.size()), layout(&strided.layout) {}

  Void* data = nullptr;
  std::uint64_t bytes = 0;
  std::uint64_t element_bytes = 1;
  const Layout* layout = nullptr;
};
using ReadMemory = Memory<const void>;
using WriteMemory = Memory<void>;

/// An array in a rank's pool, from `Group::allocate`. Ranks on the same worker read any part of it in place.
/// It is aligned to 64 bytes, its elements start with no set values, and it may outlive its group.
template <class Value>
class PoolBuffer {
 public:
  PoolBuffer() = default;
  PoolBuffer(PoolBuffer&& other) noexcept
      : memory_(std::move(other.memory_)), size_(std::exchange(other.size_, 0)) {}
  PoolBuffer& operator=(PoolBuffer&& other) noexcept {
    memory_ = std::move(other.memory_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }

  [[nodiscard]] Value* data() const { return static_cast<Value*>(memory_.get()); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] Value* begin() const { return data(); }
  [[nodiscard]] Value* end() const { return data() + size_; }
  [[nodiscard]] std::span<Value> span() const { return {data(), size_}; }
  Value& operator[](std::size_t index) const { return data()[index]; }

 private:
  friend class Group;
  PoolBuffer(std::shared_ptr<void> memory, std::size_t size) : memory_(std::move(memory)), size_(size) {}

  std::shared_ptr<void> memory_;
  std::size_t size_ = 0;
};

}  // namespace shoal
