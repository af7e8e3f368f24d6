#include "files/quotes.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "base/units.hpp"
#include "records/scan.hpp"

namespace shoal::files {
namespace {

/// Sets each bit that has an odd number of set bits at or below it.
std::uint64_t running_parity(std::uint64_t bits) {
#pragma GCC unroll 6
  for (int shift = 1; shift < 64; shift *= 2) bits ^= bits << shift;
  return bits;
}

/// Follows a quoted field from a line feed in it, and returns the offset after its closing quote.
std::size_t check_field_end(std::string_view text, std::size_t line_feed, Dialect dialect, char quote) {
  for (auto at = line_feed;; ++at) {
    at = text.find(quote, at);
    if (at == std::string_view::npos) return text.size();
    const auto rest = text.substr(++at);
    if (rest.starts_with(quote)) continue;
    if (rest.empty() || rest.front() == dialect.delimiter || rest.front() == '\n' || rest == "\r" ||
        rest.starts_with("\r\n")) {
      return at;
    }
    throw BadData(line_feed,
                  R"(a quote runs on past the end of the line, and closes in the middle of a later )"
                  R"(field; if quotes are just data, state quote = "")");
  }
}

}  // namespace

bool hide_quoted_line_feeds(std::span<char> bytes, Dialect dialect, std::size_t first_row) {
  if (!dialect.quote || std::memchr(bytes.data(), *dialect.quote, bytes.size()) == nullptr) return false;
  const auto mark_bytes = records::scanner().mark_bytes;
  records::Marks all_quotes;
  records::Marks line_feeds;
  records::Marks delimiters;
  std::uint64_t was_inside = 0;  // All bits or none.
  std::uint64_t could_open = 1;  // After the last byte of the step before.
  std::size_t checked_bytes = 0;
  for (std::size_t at = first_row; at < bytes.size(); at += records::window_bytes) {
    const std::string_view window(bytes.data() + at, std::min(records::window_bytes, bytes.size() - at));
    const auto steps = mark_bytes(window, *dialect.quote, all_quotes);
    mark_bytes(window, '\n', line_feeds);
    mark_bytes(window, dialect.delimiter, delimiters);
    for (std::size_t step = 0; step < steps; ++step) {
      std::uint64_t inside = 0;
      std::uint64_t before_opening = 0;
      // A quote that would open anywhere but at a field's start, or to double a quote, is data.
      for (auto quotes = all_quotes[step];;) {
        inside = running_parity(quotes) ^ was_inside;
        before_opening = line_feeds[step] | delimiters[step] | quotes;
        const auto stray = quotes & inside & ~(before_opening << 1 | could_open);
        if (stray == 0) break;
        quotes ^= stray & -stray;
      }
      was_inside = -(inside >> 63);
      could_open = before_opening >> 63;
      for (auto hidden = line_feeds[step] & inside; hidden != 0; hidden &= hidden - 1) {
        const std::size_t line_feed = at + 64 * step + std::countr_zero(hidden);
        if (line_feed >= checked_bytes) {
          checked_bytes = check_field_end({bytes.data(), bytes.size()}, line_feed, dialect, *dialect.quote);
        }
        bytes[line_feed] = hidden_line_feed;
      }
    }
  }
  return was_inside != 0;
}

bool QuoteTracker::starts_inside(File& file, Dialect dialect, std::uint64_t known_row, std::uint64_t line) {
  if (!dialect.quote) return false;
  if (file.path() != path_ || line < known_line_ || known_row > known_line_) {
    path_ = file.path();
    known_line_ = known_row;
    known_inside_ = false;
  }
  known_inside_ = search_back(file, dialect, line);
  known_line_ = line;
  return known_inside_;
}

bool QuoteTracker::search_back(File& file, Dialect dialect, std::uint64_t line) {
  bool toggled = false;
  std::uint64_t last_toggle = line;
  std::uint64_t run = 0;  // Of the quotes that follow the bytes yet to be seen.
  std::uint64_t chunk_bytes = kib;
  for (auto end = line; end > known_line_; chunk_bytes = std::min(2 * chunk_bytes, 256 * kib)) {
    // No quoted field is this long, or the task that has its row will refuse it. Only one that
    // holds `line` is sure to have several lines.
    if (last_toggle - end > (last_toggle == line ? multiline_row_bytes_ : max_record_bytes)) return toggled;
    chunk_.resize(std::min(chunk_bytes, end - known_line_));
    end -= chunk_.size();
    file.read(chunk_, end);
    for (auto left = chunk_.size(); left > 0;) {
      if (run == 0) {
        const auto* quote = static_cast<const char*>(::memrchr(chunk_.data(), *dialect.quote, left));
        if (quote == nullptr) break;
        left = quote + 1 - chunk_.data();
      }
      const char byte = chunk_[--left];
      if (byte == *dialect.quote) {
        ++run;
      } else if (std::exchange(run, 0) % 2 != 0) {
        if (byte != dialect.delimiter && byte != '\n') return toggled;
        toggled = !toggled;
        last_toggle = end + left;
      }
    }
  }
  return known_inside_ != (toggled != (run % 2 != 0));
}

}  // namespace shoal::files
