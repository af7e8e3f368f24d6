#include "job/toml_limits.hpp"

#include <algorithm>

namespace shoal::job {
namespace {

/// The offset after the quoted text that starts at `at`.
std::size_t past_quoted(std::string_view text, std::size_t at) {
  const char mark = text[at];
  const std::string_view triple = mark == '"' ? R"(""")" : "'''";
  const std::string_view fence = text.substr(at).starts_with(triple) ? triple : triple.substr(0, 1);
  for (at += fence.size(); at < text.size(); ++at) {
    if (text[at] == '\n' && fence != triple) break;  // The parser stops here, and says why.
    if (mark == '"' && text[at] == '\\') {
      ++at;
    } else if (text.substr(at).starts_with(fence)) {
      // Text of several lines may end in quotes of its own.
      return fence == triple ? text.find_first_not_of(mark, at) : at + 1;
    }
  }
  return text.size();
}

}  // namespace

void check_toml_limits(std::string_view text, const Location& file) {
  int brackets = 0;
  int key_parts = 1;
  std::size_t items = 0;
  for (std::size_t at = 0; at < text.size();) {
    const char mark = text[at];
    at = mark == '"' || mark == '\'' ? past_quoted(text, at) : mark == '#' ? text.find('\n', at) : at + 1;
    if (mark == '[' || mark == '{') ++brackets;
    if (mark == ']' || mark == '}') --brackets;
    if (mark == '.') ++key_parts;
    if (mark == '=' || mark == ',' || mark == '\n') key_parts = 1;
    if (mark == '=' || mark == ',' || mark == '[' || mark == '.') ++items;
    if (std::max(brackets, key_parts) <= max_toml_depth && items <= max_toml_items) continue;

    const Location here{file.file,
                        static_cast<std::uint32_t>(1 + std::ranges::count(text.substr(0, at), '\n'))};
    if (items > max_toml_items) here.refuse("the file has more than {} keys and values", max_toml_items);
    here.refuse("the TOML is nested more than {} deep", max_toml_depth);
  }
}

}  // namespace shoal::job
