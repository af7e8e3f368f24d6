#pragma once

#include <bitset>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}

namespace shoal::operators {

/// An RE2 pattern, for padded UTF-8 text. A byte that is not valid UTF-8 stands for its Latin-1 character;
/// RE2 alone would let nothing match it. Copies share the compiled pattern.
class Pattern {
 public:
  /// Throws an `invalid` error that says what is wrong with the pattern.
  explicit Pattern(std::string_view source);

  [[nodiscard]] bool found_in(std::string_view text) const;

  /// Whether `first_line_with_match` may be used on these lines. It is much quicker than a look at each.
  [[nodiscard]] bool can_search(std::string_view lines) const;
  /// The offset of the first of some whole lines that holds a match, or their size.
  [[nodiscard]] std::size_t first_line_with_match(std::string_view lines) const;

  /// Calls `take` with each match that is not empty, from left to right.
  void for_each_match(std::string_view text, const std::function<void(std::string_view)>& take) const;

  /// If the pattern matches just one fixed text, that text.
  [[nodiscard]] std::optional<std::string> as_literal() const;

  /// If the matches are the runs of some bytes, as for `[A-Za-z]+`, those bytes.
  [[nodiscard]] std::optional<std::bitset<256>> as_runs() const;

  /// Whether the matches are the runs of some characters, as for `\pL+`.
  [[nodiscard]] bool is_repeated_class() const;

 private:
  std::shared_ptr<const re2::RE2> regex_;
  /// Finds the same in many lines at once. Null if the pattern could tell the difference.
  std::shared_ptr<const re2::RE2> across_lines_;
};

}  // namespace shoal::operators
