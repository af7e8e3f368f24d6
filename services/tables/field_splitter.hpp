#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "files/quotes.hpp"
#include "tables/text_rows.hpp"

/// Cuts rows of CSV into fields. The rows come from Shoal's reader, so each line feed ends one.
namespace shoal::tables {

/// Works through one block of rows after another.
class FieldSplitter {
 public:
  /// `rows` is padded, and stays until they are all split. Each must have `fields`, and after those only
  /// empty ones.
  void start(std::string_view rows, files::Dialect dialect, std::size_t fields);

  /// Of the next row.
  [[nodiscard]] std::size_t offset() const { return next_; }
  [[nodiscard]] bool done() const { return next_ == rows_.size(); }

  /// Calls `take(row, position, field)` for each field whose position it `wants`, in up to `most_rows`, and
  /// returns how many rows there were. A field is padded, has lost its quotes, and lasts until `start`.
  /// Throws `BadRow`.
  template <class Wants, class Take>
  [[gnu::flatten]] std::size_t split(std::size_t most_rows, Wants wants, Take take) {
    // These are copies, so that what `take` stores does not force them to be loaded again.
    const std::string_view rows = rows_;
    const char delimiter = dialect_.delimiter;
    const char quote = dialect_.quote.value_or(' ');
    const bool has_quotes = has_quotes_;
    const std::size_t fields = fields_;
    std::size_t start = next_;
    Stops stops(marks_.data(), start);
    std::size_t row = 0;
    for (; row < most_rows && start < rows.size(); ++row) {
      std::size_t position = 0;
      std::size_t end = 0;
      do {
        end = stops.next();
        std::string_view field(rows.data() + start, end - start);
        const bool is_wanted = position < fields && wants(position);
        if (has_quotes && (rows[start] == quote || rows[start] == ' ')) {
          const Field unquoted = unquote(start, end, is_wanted);
          field = unquoted.text;
          if (unquoted.end != end) stops = Stops(marks_.data(), unquoted.end + 1);
          end = unquoted.end;
        }
        if (is_wanted) {
          take(row, position, field);
        } else if (position >= fields && !field.empty()) {
          refuse_shape(end);
        }
        ++position;
        start = end + 1;
      } while (rows[end] == delimiter);
      if (position < fields || rows[end] != '\n') refuse_shape(end);
    }
    next_ = start;
    return row;
  }

  /// The row that holds the byte at an offset.
  [[nodiscard]] std::string row_at(std::size_t offset) const;

 private:
  /// Steps through the marks, from an offset on.
  class Stops {
   public:
    Stops(const std::uint64_t* marks, std::size_t offset)
        : marks_(marks), word_(offset / 64), bits_(marks[word_] & ~std::uint64_t{0} << offset % 64) {}

    std::size_t next() {
      while (bits_ == 0) bits_ = marks_[++word_];
      const std::size_t offset = 64 * word_ + std::countr_zero(bits_);
      bits_ &= bits_ - 1;
      return offset;
    }

   private:
    const std::uint64_t* marks_;
    std::size_t word_;
    std::uint64_t bits_;
  };

  struct Field {
    std::string_view text;
    std::size_t end = 0;  ///< Where the byte is that ends it.
  };

  /// For a field that may start with a quote. `stop` is the first mark in or after it.
  Field unquote(std::size_t start, std::size_t stop, bool is_wanted);
  [[noreturn]] void refuse_shape(std::size_t stop) const;

  std::string_view rows_;
  files::Dialect dialect_;
  std::size_t fields_ = 0;
  bool has_quotes_ = false;
  bool hides_line_feeds_ = false;
  /// A bit for each delimiter, line feed and carriage return, whether in quotes or not.
  std::vector<std::uint64_t> marks_;
  std::size_t next_ = 0;
  records::Buffer unescaped_;
  std::size_t unescaped_bytes_ = 0;
};

}  // namespace shoal::tables
