#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "job/location.hpp"

namespace shoal::simulator {

/// The text of a user's file, unpacked if its name ends in `.gz` or `.zst`, and without a byte-order mark.
class Source {
 public:
  /// Throws an `invalid` error for a file that is missing, damaged, not text, or over `max_bytes`.
  Source(const std::string& path, std::size_t max_bytes);

  [[nodiscard]] std::string_view text() const { return text_; }
  /// The first character that is not white space, or NUL.
  [[nodiscard]] char first_character() const;

  [[nodiscard]] const job::Location& whole() const { return whole_; }
  /// The line of a byte. It costs the distance from the last one asked about.
  [[nodiscard]] job::Location at(std::size_t offset) const;

 private:
  job::Location whole_;
  std::string text_;
  mutable std::size_t counted_to_ = 0;
  mutable std::int64_t line_ = 1;
};

inline constexpr std::string_view white_space = " \t\r\n";

std::string_view trimmed(std::string_view text);

/// The whole text as a finite number, or nothing.
std::optional<double> number_in(std::string_view text);

}  // namespace shoal::simulator
