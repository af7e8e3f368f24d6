#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace shoal::files {

/// What a task left in its piece of a CSV or TSV file. The commit needs it to keep one header.
struct FirstRow {
  /// As stored: the row is a compressed member of its own, so that it can be left out.
  std::uint64_t row_bytes = 0;
  std::uint64_t piece_bytes = 0;
  std::string text;
};

/// The file beside a piece that holds its `FirstRow`.
std::string first_row_name(const std::string& piece);

std::string encode_first_row(const FirstRow& row);
/// What is damaged gives a piece of no bytes.
FirstRow decode_first_row(std::string_view encoded);

/// Finds the end of a stream's first row.
class FirstRowFinder {
 public:
  /// A longer row is not taken for a header.
  static constexpr std::size_t most_bytes = std::size_t{1} << 20;

  /// Returns how many of the stream's next bytes belong to the row.
  std::size_t take(std::string_view bytes);

  [[nodiscard]] bool searching() const { return !found_ && text_.size() < most_bytes; }
  [[nodiscard]] bool found() const { return found_; }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
  bool in_quotes_ = false;
  bool found_ = false;
};

}  // namespace shoal::files
