#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "records/scan.hpp"
#include "shoal/records.hpp"

namespace shoal::records {

/// Enough records to hide the cost of a virtual call, and few enough to stay in the first-level cache.
inline constexpr std::size_t batch_records = 256;

using Batch = std::array<std::string_view, batch_records>;

/// Finds the records of a padded block, a batch at a time.
class Cursor {
 public:
  Cursor(std::string_view block, RecordFormat format) : block_(block), format_(format) {}

  /// The next records, valid until the next call. Empty at the end.
  Records next() { return {batch_.data(), format_.fixed() ? find_fixed() : find_lines()}; }

 private:
  std::size_t find_fixed();
  std::size_t find_lines();

  std::string_view block_;
  RecordFormat format_;
  std::size_t record_start_ = 0;
  std::size_t window_start_ = 0;
  std::size_t window_end_ = 0;
  std::size_t ends_found_ = 0;
  std::size_t ends_used_ = 0;
  Offsets line_ends_;
  Batch batch_;
};

/// Calls `take(Records)` for each batch of a padded block's records.
template <class Take>
void for_each_batch(std::string_view block, RecordFormat format, Take&& take) {
  Cursor cursor(block, format);
  for (Records batch = cursor.next(); !batch.empty(); batch = cursor.next()) take(batch);
}

/// How many of the leading bytes are whole records.
std::size_t whole_record_bytes(std::string_view bytes, RecordFormat format);

}  // namespace shoal::records
