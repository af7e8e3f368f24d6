#pragma once

#include <algorithm>
#include <span>

#include "records/buffer.hpp"

namespace shoal::supersteps {

/// A list of plain values that may be most of a task's memory. It lies in huge pages and grows uncopied.
template <class Value>
class Array {
 public:
  Array() = default;
  /// The values are not set.
  explicit Array(std::size_t size) { resize(size); }
  static Array zeroed(std::size_t size) {
    Array array;
    array.buffer_ = records::Buffer::zeroed(size * sizeof(Value));
    array.size_ = size;
    return array;
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] Value* data() const { return buffer_.as<Value>(); }
  [[nodiscard]] Value* begin() const { return data(); }
  [[nodiscard]] Value* end() const { return data() + size_; }
  Value& operator[](std::size_t index) const { return data()[index]; }

  void reserve(std::size_t size) { buffer_.reserve(size * sizeof(Value)); }
  void resize(std::size_t size) {
    reserve(size);
    size_ = size;
  }

  /// Adds values that are not set, and returns them.
  std::span<Value> extend(std::size_t count) {
    resize(size_ + count);
    return {end() - count, count};
  }
  void push_back(const Value& value) { extend(1).front() = value; }
  void append(std::span<const Value> values) {
    std::copy_n(values.data(), values.size(), extend(values.size()).data());
  }

 private:
  records::Buffer buffer_;
  std::size_t size_ = 0;
};

}  // namespace shoal::supersteps
