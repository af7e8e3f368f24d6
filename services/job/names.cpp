#include "job/names.hpp"

#include "base/utf8.hpp"

namespace shoal::job {
namespace {

bool may_be_in_name(Character character) {
  const char32_t code = character.code;
  // XML has no way to write the last two.
  return !character.stray() && code >= ' ' && (code < 0x7F || code > 0x9F) && code != 0xFFFE &&
         code != 0xFFFF;
}

}  // namespace

bool fits_as_name(std::string_view text, std::size_t max_bytes) {
  if (text.size() > max_bytes) return false;
  while (!text.empty()) {
    const Character first = first_character(text);
    if (!may_be_in_name(first)) return false;
    text.remove_prefix(first.bytes);
  }
  return true;
}

std::string as_name(std::string_view text) {
  std::string name;
  while (!text.empty()) {
    const Character first = first_character(text);
    if (name.size() + first.bytes > max_name_bytes) break;
    name += may_be_in_name(first) ? text.substr(0, first.bytes) : "?";
    text.remove_prefix(first.bytes);
  }
  return name;
}

}  // namespace shoal::job
