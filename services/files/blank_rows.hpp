#pragma once

#include <algorithm>
#include <string_view>

#include "files/quotes.hpp"

/// Which rows of CSV are noise. Programs save a blank row with all of its fields bare or all of them quoted,
/// so a row of empty fields that counts is written in neither way.
namespace shoal::files {

[[gnu::always_inline]] inline bool has_only_empty_fields(std::string_view row, Dialect dialect) {
  for (std::size_t at = 0;; ++at) {
    if (at + 2 <= row.size() && row[at] == dialect.quote && row[at + 1] == dialect.quote) at += 2;
    if (at == row.size()) return true;
    // A line of nothing but spaces looks empty to whoever typed it.
    if (row[at] != dialect.delimiter)
      return row[0] == ' ' && row.find_first_not_of(' ') == std::string_view::npos;
  }
}

[[gnu::always_inline]] inline bool is_blank_row(std::string_view row, Dialect dialect) {
  if (!has_only_empty_fields(row, dialect)) return false;
  const auto quoted = dialect.quote ? std::ranges::count(row, *dialect.quote) / 2 : 0;
  const auto fields = std::ranges::count(row, dialect.delimiter) + 1;
  return quoted == 0 || (quoted == fields && fields > 1);
}

/// Spells a row anew if it would be taken for blank, and returns its end. `end` follows its line feed, and
/// has room for two more bytes.
inline char* spell_to_be_kept(char* begin, char* end, char delimiter) {
  const std::string_view row(begin, end - 1);
  if (!is_blank_row(row, {delimiter})) return end;
  const auto spaces = std::ranges::count(row, ' ');
  const auto delimiters = std::ranges::count(row, delimiter);
  char* out = begin;
  *out++ = '"';
  out = std::fill_n(out, spaces, ' ');
  *out++ = '"';
  out = std::fill_n(out, delimiters, delimiter);
  *out++ = '\n';
  return out;
}

}  // namespace shoal::files
