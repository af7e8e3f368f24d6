#pragma once

#include <cstddef>
#include <cstring>
#include <string_view>

#include "shoal/records.hpp"

/// Lays padded records out as a block. Each function returns the end of what it wrote, and may overwrite up
/// to `padding_bytes` after that.
namespace shoal::records {

/// One move of a fixed size copies a short text, with no call and no branch on its length.
inline char* copy_padded(std::string_view text, char* to) {
  constexpr std::size_t short_bytes = 32;
  if (text.size() <= short_bytes) {
    std::memcpy(to, text.data(), short_bytes);
  } else {
    // An exchange fills more blocks at once than the hardware's prefetcher follows.
    __builtin_prefetch(to + 512, /*rw=*/1);
    __builtin_prefetch(to + 576, /*rw=*/1);
    std::memcpy(to, text.data(), text.size());
  }
  return to + text.size();
}

inline std::size_t packed_size(std::string_view record, RecordFormat format) {
  return record.size() + (format.fixed() ? 0 : 1);
}

inline std::size_t packed_size(Records records, RecordFormat format) {
  std::size_t size = 0;
  for (const std::string_view record : records) size += packed_size(record, format);
  return size;
}

inline char* pack(std::string_view record, RecordFormat format, char* to) {
  *copy_padded(record, to) = '\n';
  return to + packed_size(record, format);
}

inline char* pack(Records records, RecordFormat format, char* to) {
  for (const std::string_view record : records) to = pack(record, format, to);
  return to;
}

}  // namespace shoal::records
