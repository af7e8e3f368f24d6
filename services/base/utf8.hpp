#pragma once

#include <cstddef>
#include <string_view>

namespace shoal {

/// A character of UTF-8 text, or one byte that starts no valid character.
struct Character {
  char32_t code = 0;
  std::size_t bytes = 1;

  [[nodiscard]] bool stray() const { return bytes == 1 && code >= 0x80; }
};

/// `text` is not empty.
inline Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const Character one_byte{.code = lead};
  if (lead < 0xC2 || lead > 0xF4) return one_byte;
  if (lead < 0xE0) {
    if (text.size() < 2 || (text[1] & 0xC0) != 0x80) return one_byte;
    return {.code = (lead & 0x1FU) << 6 | (text[1] & 0x3FU), .bytes = 2};
  }
  const std::size_t bytes = lead < 0xF0 ? 3 : 4;
  if (bytes > text.size()) return one_byte;
  char32_t code = lead & (0x7FU >> bytes);
  for (const char byte : text.substr(1, bytes - 1)) {
    if ((byte & 0xC0) != 0x80) return one_byte;
    code = code << 6 | (byte & 0x3F);
  }
  const bool overlong = (bytes == 3 && code < 0x800) || (bytes == 4 && code < 0x10000);
  const bool surrogate = code >= 0xD800 && code < 0xE000;
  return overlong || surrogate || code > 0x10FFFF ? one_byte : Character{.code = code, .bytes = bytes};
}

inline bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const Character first = first_character(text);
    if (first.stray()) return false;
    text.remove_prefix(first.bytes);
  }
  return true;
}

/// Returns the end of what it wrote.
inline char* write_character(char32_t code, char* out) {
  if (code < 0x80) {
    *out++ = static_cast<char>(code);
    return out;
  }
  if (code < 0x800) {
    *out++ = static_cast<char>(0xC0 | code >> 6);
    *out++ = static_cast<char>(0x80 | (code & 0x3F));
    return out;
  }
  const int trailing = code < 0x10000 ? 2 : 3;
  *out++ = static_cast<char>(0xFF80U >> trailing | code >> 6 * trailing);
  for (int i = trailing - 1; i >= 0; --i) *out++ = static_cast<char>(0x80 | (code >> 6 * i & 0x3F));
  return out;
}

}  // namespace shoal
