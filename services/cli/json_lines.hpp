#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace shoal::cli {

/// Turns text that comes in any pieces into a line of JSON for each of its lines. The lines keep their LF, so
/// that joining them gives the text back, also where a very long one comes in parts.
class JsonLines {
 public:
  using Encode = std::function<std::string(std::string_view line)>;

  explicit JsonLines(Encode encode) : encode_(std::move(encode)) {}

  /// For the lines that these bytes complete.
  std::string add(std::string_view bytes);
  /// For a last line with no LF.
  std::string finish();

  [[nodiscard]] bool in_line() const { return !open_line_.empty(); }

 private:
  Encode encode_;
  std::string open_line_;
};

}  // namespace shoal::cli
