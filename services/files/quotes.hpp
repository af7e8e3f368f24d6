#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "shoal/format.hpp"

/// Which bytes of CSV lie inside quotes. As for Excel and Python, a quote opens only at the start of a field;
/// elsewhere, as in `5" disk`, it is data.
namespace shoal::files {

struct Dialect {
  char delimiter = ',';
  std::optional<char> quote = '"';
};

/// Turns each LF inside quotes into `hidden_line_feed`. The bytes are padded, and a row starts at
/// `first_row`, before which they are left alone. Returns whether they end inside quotes.
///
/// Throws `BadData` if text follows the quote that closes a field of several lines. Both quotes are then
/// likely to be data, and the rows between them would be swallowed.
bool hide_quoted_line_feeds(std::span<char> bytes, Dialect dialect, std::size_t first_row = 0);

/// Tells whether a line of a file starts inside quotes, without reading the file from its start.
///
/// An even run of quotes changes nothing. An odd run after a delimiter or an LF opens or closes. Any other
/// odd run either closes or is data, so what follows it is outside, whatever came before. The answer is
/// exact, and takes a search back to the last such run: usually the end of the last quoted field. Where there
/// are no quotes, it goes back to what is known, or as far as a record may be long.
class QuoteTracker {
 public:
  /// A row is known to start at `known_row`, and `line` is not before it.
  bool starts_inside(File& file, Dialect dialect, std::uint64_t known_row, std::uint64_t line);

 private:
  bool search_back(File& file, Dialect dialect, std::uint64_t line);

  // The last answer.
  std::string path_;
  std::uint64_t known_line_ = 0;
  bool known_inside_ = false;

  std::string chunk_;
};

}  // namespace shoal::files
