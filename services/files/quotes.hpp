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

/// The usual limit of a row with a line feed in quotes. Each task of a file with no quotes reads this much
/// more than its share.
inline constexpr std::uint64_t usual_multiline_row_bytes = std::uint64_t{8} << 20;

/// Tells whether a line of a file starts inside quotes, without reading the file from its start.
///
/// An even run of quotes changes nothing. An odd run after a delimiter or an LF opens or closes. Any other
/// odd run either closes or is data, so what follows it is outside, whatever came before. The answer is
/// exact, and takes a search back to the last such run: usually the end of the last quoted field. Where there
/// are no quotes, it goes back to what is known, or as far as a row of several lines may be long.
class QuoteTracker {
 public:
  /// The caller must refuse longer rows of several lines, since the answers within them may be wrong.
  explicit QuoteTracker(std::uint64_t multiline_row_bytes) : multiline_row_bytes_(multiline_row_bytes) {}

  /// A row is known to start at `known_row`, and `line` is not before it.
  bool starts_inside(File& file, Dialect dialect, std::uint64_t known_row, std::uint64_t line);

 private:
  bool search_back(File& file, Dialect dialect, std::uint64_t line);

  std::uint64_t multiline_row_bytes_;

  // The last answer.
  std::string path_;
  std::uint64_t known_line_ = 0;
  bool known_inside_ = false;

  std::string chunk_;
};

}  // namespace shoal::files
