#include "operators/lowercase.hpp"

#include <array>
#include <clocale>
#include <cwctype>

#include "base/error.hpp"
#include "base/utf8.hpp"
#include "operators/filter.hpp"
#include "records/buffer.hpp"
#include "records/lanes.hpp"

namespace shoal::operators {
namespace {

/// The same whatever the user's locale, so that every task agrees.
locale_t unicode_locale() {
  static const auto locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (locale == nullptr) fail(Fault::failed, "option \"lower\" needs the C.UTF-8 locale; install it");
  return locale;
}

/// Holds the alphabets that have case, but for a few, and spares a call for each of their letters.
const auto& two_byte_lower_cases() {
  static const auto table = [] {
    std::array<char32_t, 0x800> codes{};
    for (char32_t code = 0; code < codes.size(); ++code) codes[code] = towlower_l(code, unicode_locale());
    return codes;
  }();
  return table;
}

char* lower_unicode(std::string_view text, char* out) {
  const auto& table = two_byte_lower_cases();
  while (!text.empty()) {
    const Character character = first_character(text);
    if (character.stray()) {
      *out++ = text.front();
    } else if (character.code < table.size()) {
      out = write_character(table[character.code], out);
    } else {
      out = write_character(towlower_l(character.code, unicode_locale()), out);
    }
    text.remove_prefix(character.bytes);
  }
  return out;
}

/// Writes at most twice the size of the padded text, and returns the end.
char* lower_text(std::string_view text, char* out) {
  using records::Bytes16;
  for (std::size_t at = 0; at < text.size(); at += sizeof(Bytes16)) {
    const auto bytes = records::load<Bytes16>(text.data() + at);
    const std::size_t ascii = records::first_lane(bytes >= 0x80);
    if (ascii < sizeof(Bytes16) && at + ascii < text.size()) return lower_unicode(text.substr(at), out + at);
    records::store(out + at, bytes | (std::bit_cast<Bytes16>(bytes - 'A' < 26) & ('a' - 'A')));
  }
  return out + text.size();
}

class Lowercaser final : public Filter<> {
 public:
  explicit Lowercaser(Sink& next) : Filter(next.format(), next) {}

  void put(Records lines) override {
    std::size_t bytes = 0;
    for (const std::string_view line : lines) bytes += line.size();
    text_.reserve(2 * bytes);
    Batcher lowered(next());
    char* out = text_.data();
    for (const std::string_view line : lines) {
      char* end = lower_text(line, out);
      lowered.add({out, end});
      out = end;
    }
    lowered.flush();
  }

 private:
  records::Buffer text_;
};

}  // namespace

std::unique_ptr<Sink> make_lowercaser(Sink& next) { return std::make_unique<Lowercaser>(next); }

}  // namespace shoal::operators
