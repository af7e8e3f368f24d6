#include "files/boundaries.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/units.hpp"

namespace shoal::files {
namespace {

/// Where the first record in the range starts, or else the range's end.
std::uint64_t first_start(InputFile& file, RecordFormat format, Range range) {
  if (format.fixed()) {
    if (const auto excess = file.size() % format.record_bytes; excess != 0) {
      file.fail_at(file.size() - excess, partial_record_problem(excess, format));
    }
    return std::min(round_up(range.begin, format.record_bytes), range.end);
  }
  if (range.begin == 0) return 0;
  for (auto offset = range.begin - 1; offset + 1 < range.end;) {
    const auto bytes = file.peek(offset).substr(0, range.end - offset);
    if (const auto found = bytes.find('\n'); found != std::string_view::npos) return offset + found + 1;
    offset += bytes.size();
    if (offset - range.begin > max_record_bytes) file.fail_at(range.begin - 1, long_line_problem());
  }
  return range.end;
}

}  // namespace

Range records_starting_in(InputFile& file, RecordFormat format, Range range) {
  const auto begin = first_start(file, format, range);
  if (begin == range.end) return {begin, begin};
  return {begin, first_start(file, format, {range.end, file.size()})};
}

Range first_record_in(InputFile& file, RecordFormat format, Range range) {
  const auto begin = first_start(file, format, range);
  if (begin == range.end) return {begin, begin};
  return {begin, first_start(file, format, {begin + 1, file.size()})};
}

std::string long_line_problem() {
  return fmt::format(R"(a line is over the limit of {}; binary data needs format = "fixed" or "bytes")",
                     format_size(max_record_bytes));
}

std::string partial_record_problem(std::uint64_t bytes, RecordFormat format) {
  return fmt::format("the last record has only {} of its {} bytes; is record_bytes right?", bytes,
                     format.record_bytes);
}

}  // namespace shoal::files
