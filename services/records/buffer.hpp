#pragma once

#include <cstddef>
#include <utility>

namespace shoal::records {

/// Working memory, followed by `padding_bytes` more that can be read and written. A large buffer lies in huge
/// pages, since faults on small ones would cost more than the work, and goes straight back to the system.
class Buffer {
 public:
  Buffer() = default;
  /// The bytes have no set values.
  explicit Buffer(std::size_t size) { grow(size); }
  Buffer(Buffer&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}
  Buffer& operator=(Buffer&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Buffer();

  static Buffer zeroed(std::size_t size);

  [[nodiscard]] char* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  template <class Element>
  [[nodiscard]] Element* as() const {
    return reinterpret_cast<Element*>(data_);
  }

  /// Makes room for `size` bytes, and at least doubles if it must grow. The contents stay, but may move.
  void reserve(std::size_t size) {
    if (size > size_ || data_ == nullptr) grow(size > 2 * size_ ? size : 2 * size_);
  }

 private:
  void grow(std::size_t size);

  char* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace shoal::records
