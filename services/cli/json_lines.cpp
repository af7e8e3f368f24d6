#include "cli/json_lines.hpp"

#include <utility>

#include "base/units.hpp"

namespace shoal::cli {
namespace {

constexpr std::size_t longest_held_line = mib;

/// Where the last character starts, since it may be incomplete.
std::size_t last_character_start(std::string_view text) {
  auto start = text.size() - 1;
  while (start + 4 > text.size() && (text[start] & 0xc0) == 0x80) --start;
  return start;
}

}  // namespace

std::string JsonLines::add(std::string_view bytes) {
  std::string lines;
  for (std::size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos;
       bytes.remove_prefix(end + 1)) {
    open_line_ += bytes.substr(0, end + 1);
    lines += finish();
  }
  open_line_ += bytes;
  if (open_line_.size() <= longest_held_line) return lines;
  const auto cut = last_character_start(open_line_);
  lines += encode_(std::string_view(open_line_).substr(0, cut));
  open_line_.erase(0, cut);
  return lines;
}

std::string JsonLines::finish() { return in_line() ? encode_(std::exchange(open_line_, {})) : ""; }

}  // namespace shoal::cli
