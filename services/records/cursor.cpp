#include "records/cursor.hpp"

#include <algorithm>
#include <cassert>
#include <cstring>

namespace shoal::records {

std::size_t Cursor::find_fixed() {
  const std::size_t size = format_.record_bytes;
  const std::size_t count = std::min(batch_records, (block_.size() - record_start_) / size);
  const char* first = block_.data() + record_start_;
  for (std::size_t i = 0; i < count; ++i) {
    batch_[i] = {first + i * size, size};
    // Nothing has scanned these records, so they may be far from the cache.
    __builtin_prefetch(first + i * size);
  }
  record_start_ += count * size;
  return count;
}

std::size_t Cursor::find_lines() {
  std::size_t count = 0;
  while (count < batch_records) {
    if (ends_used_ == ends_found_) {
      if (window_end_ == block_.size()) {
        assert(record_start_ == block_.size() && "a block's last line ends in LF");
        break;
      }
      const std::string_view window = block_.substr(window_end_, window_bytes);
      window_start_ = window_end_;
      window_end_ += window.size();
      ends_found_ = scanner().find_bytes(window, '\n', line_ends_);
      ends_used_ = 0;
    }
    const std::size_t taken = std::min(batch_records - count, ends_found_ - ends_used_);
    const char* window = block_.data() + window_start_;
    const char* start = block_.data() + record_start_;
    for (const std::uint16_t end : std::span(line_ends_).subspan(ends_used_, taken)) {
      batch_[count++] = {start, window + end};
      start = window + end + 1;
    }
    record_start_ = static_cast<std::size_t>(start - block_.data());
    ends_used_ += taken;
  }
  return count;
}

std::size_t whole_record_bytes(std::string_view bytes, RecordFormat format) {
  if (format.fixed()) return bytes.size() - bytes.size() % format.record_bytes;
  if (bytes.empty()) return 0;
  const auto* last = static_cast<const char*>(memrchr(bytes.data(), '\n', bytes.size()));
  return last == nullptr ? 0 : static_cast<std::size_t>(last - bytes.data()) + 1;
}

}  // namespace shoal::records
