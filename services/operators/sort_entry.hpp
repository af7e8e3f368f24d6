#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace shoal::operators {

/// What a sort moves in place of a record: a prefix to order it by, and its address and size in one word.
/// Linux gives a process addresses of 48 bits, unless it asks for more.
class SortEntry {
 public:
  /// A record of this size or more is reached through a view that is kept elsewhere.
  static constexpr std::size_t long_record_bytes = 0xFFFF;

  /// For a long record, `record` itself must outlive the entry.
  SortEntry(std::uint64_t record_prefix, const std::string_view& record)
      : prefix(record_prefix),
        place_(record.size() < long_record_bytes ? place_of(record.data(), record.size())
                                                 : place_of(&record, long_record_bytes)) {}

  [[nodiscard]] std::string_view record() const {
    const std::size_t size = place_ & long_record_bytes;
    if (size == long_record_bytes) [[unlikely]] {
      return *static_cast<const std::string_view*>(address());
    }
    return {static_cast<const char*>(address()), size};
  }

  std::uint64_t prefix;

 private:
  static std::uint64_t place_of(const void* address, std::size_t size) {
    return reinterpret_cast<std::uintptr_t>(address) << 16 | size;
  }

  [[nodiscard]] const void* address() const {
    return reinterpret_cast<const void*>(place_ >> 16);  // NOLINT(performance-no-int-to-ptr)
  }

  std::uint64_t place_;
};

}  // namespace shoal::operators
