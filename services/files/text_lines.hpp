#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>

#include "records/scan.hpp"
#include "shoal/format.hpp"

/// What the formats of text share.
namespace shoal::files {

/// The name of the encoding, if a text's first 16 bytes show one with wide characters.
std::string_view wide_encoding_of(std::string_view text);

/// Throws `BadData` if a file's first bytes show wide characters or a binary format. Returns the size of its
/// byte-order mark.
std::size_t check_encoding(std::string_view start);

/// Throws `BadData` at the first NUL byte. A crash can leave a stretch of a file zeroed.
void refuse_nul(std::string_view text);

/// The offset after the first LF at `begin` - 1 or later, or `end` if that is sooner.
std::uint64_t find_line(File& file, std::uint64_t begin, std::uint64_t end);

/// What to say of a line that is too long to read.
std::string long_line_problem();

/// How many of the bytes are whole lines, with their LFs.
std::size_t whole_line_bytes(std::span<const char> bytes);

/// Turns each CRLF into LF and drops the lines that are blank, in place. Returns the new end. The lines are
/// whole, and padded.
template <class IsBlank>
char* tidy_lines(std::span<char> lines, IsBlank is_blank) {
  char* to = lines.data();
  const char* unmoved = to;
  const auto move_up_to = [&](const char* end) {
    if (to != unmoved) std::memmove(to, unmoved, end - unmoved);
    to += end - unmoved;
  };
  const auto find_bytes = records::scanner().find_bytes;
  records::Offsets line_feeds;
  const char* line = lines.data();
  for (std::size_t at = 0; at < lines.size(); at += records::window_bytes) {
    const char* window = lines.data() + at;
    const auto count =
        find_bytes({window, std::min(records::window_bytes, lines.size() - at)}, '\n', line_feeds);
    for (const auto offset : std::span(line_feeds).first(count)) {
      const char* line_feed = window + offset;
      const char* end = line_feed != line && line_feed[-1] == '\r' ? line_feed - 1 : line_feed;
      if (is_blank(std::string_view(line, end))) {
        move_up_to(line);
        unmoved = line_feed + 1;
      } else if (end != line_feed) {
        move_up_to(end);
        unmoved = line_feed;
      }
      line = line_feed + 1;
    }
  }
  move_up_to(lines.data() + lines.size());
  return to;
}

/// Gives the sink the tidied lines from the front of `bytes` up to `tidy_end`, and after them a last line
/// that had no LF, unless that is empty.
void put_lines(std::span<char> bytes, char* tidy_end, std::string_view last_line, Sink& sink);

/// `Format::decode` for rows that end at LF or CRLF, of which the blank ones are skipped. The first
/// `tidy_bytes` are known to be whole lines that need no change.
template <class IsBlank>
std::size_t decode_rows(std::span<char> bytes, bool last, Sink& sink, IsBlank is_blank,
                        std::size_t tidy_bytes = 0) {
  const auto whole = whole_line_bytes(bytes);
  std::string_view rest(bytes.data() + whole, last ? bytes.size() - whole : 0);
  if (rest.ends_with('\r')) rest.remove_suffix(1);
  put_lines(bytes, tidy_lines(bytes.first(whole).subspan(tidy_bytes), is_blank), is_blank(rest) ? "" : rest,
            sink);
  return last ? bytes.size() : whole;
}

}  // namespace shoal::files
