#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

namespace shoal {

/// This many bytes past the end of every record and block can be read, so vector code needs no scalar tail.
/// Their values mean nothing. Whoever hands records to a `Sink` provides them.
inline constexpr std::size_t padding_bytes = 64;

/// A longer record is refused.
inline constexpr std::size_t max_record_bytes = std::size_t{256} << 20;

/// How records lie in a block: as lines that each end in LF, or at a fixed size.
struct RecordFormat {
  std::uint32_t record_bytes = 0;  ///< 0 for lines.
  std::uint32_t key_bytes = 0;

  [[nodiscard]] bool fixed() const { return record_bytes != 0; }

  /// What precedes a line's first tab, or all of it; the first `key_bytes` of a fixed-size record.
  [[nodiscard]] std::string_view key_of(std::string_view record) const {
    return record.substr(0, fixed() ? key_bytes : record.find('\t'));
  }

  bool operator==(const RecordFormat&) const = default;
};

/// A batch of records without their LFs. It is valid during the call that it is passed to.
using Records = std::span<const std::string_view>;

/// Whole records, packed as their `RecordFormat` says.
struct Block {
  std::string_view bytes;
  /// If set, `bytes` stays valid for as long as a copy of this lives. Otherwise only during the call.
  std::shared_ptr<const void> owner;
};

}  // namespace shoal
