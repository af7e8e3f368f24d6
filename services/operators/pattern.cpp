#include "operators/pattern.hpp"

#include <re2/re2.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "records/cursor.hpp"
#include "records/scan.hpp"

namespace shoal::operators {
namespace {

/// The text with each stray byte rewritten as the two bytes of its Latin-1 character.
std::string mended(std::string_view text) {
  std::string result(2 * text.size(), '\0');
  char* out = result.data();
  while (!text.empty()) {
    const Character character = first_character(text);
    out = write_character(character.code, out);
    text.remove_prefix(character.bytes);
  }
  result.resize(static_cast<std::size_t>(out - result.data()));
  return result;
}

/// Turns ascending offsets in `mended(text)` into places in the text.
class Unmender {
 public:
  explicit Unmender(std::string_view text) : rest_(text) {}

  const char* place_of(std::size_t mended_offset) {
    while (reached_ < mended_offset) {
      const Character character = first_character(rest_);
      reached_ += character.stray() ? 2 : character.bytes;
      rest_.remove_prefix(character.bytes);
    }
    return rest_.data();
  }

 private:
  std::string_view rest_;
  std::size_t reached_ = 0;
};

/// Whether it may name the ends of the whole text or a byte that can be an LF, or may clear a flag.
bool may_see_past_a_line(std::string_view source) {
  for (; !source.empty(); source.remove_prefix(1)) {
    if (source.starts_with("\\A") || source.starts_with("\\z") || source.starts_with("\\C")) return true;
    if (source.starts_with("(?") && source.find_first_not_of("imsU", 2) == source.find('-')) return true;
  }
  return false;
}

/// Calls `take(start, end)` with the offsets of each match that is not empty.
template <class Take>
void find_matches(const RE2& regex, std::string_view text, Take&& take) {
  re2::StringPiece match;
  for (std::size_t at = 0;
       at < text.size() && regex.Match(text, at, text.size(), RE2::UNANCHORED, &match, 1);) {
    const auto start = static_cast<std::size_t>(match.data() - text.data());
    at = start + match.size();
    if (!match.empty()) {
      take(start, at);
    } else if (at < text.size()) {
      at += first_character(text.substr(at)).bytes;
    }
  }
}

}  // namespace

Pattern::Pattern(std::string_view source) : regex_(std::make_shared<RE2>(source, RE2::Quiet)) {
  if (!regex_->ok()) {
    fail(Fault::invalid, "pattern {} is not in RE2's syntax: {}", quote(source), printable(regex_->error()));
  }
  if (may_see_past_a_line(source)) return;
  RE2::Options options(RE2::Quiet);
  options.set_never_nl(true);
  across_lines_ = std::make_shared<RE2>("(?m)" + std::string(source), options);
}

bool Pattern::can_search(std::string_view lines) const {
  return across_lines_ && across_lines_->ok() && records::is_padded_utf8(lines);
}

std::size_t Pattern::first_line_with_match(std::string_view lines) const {
  re2::StringPiece match;
  if (lines.empty() || !across_lines_->Match(lines.substr(0, lines.size() - 1), 0, lines.size() - 1,
                                             RE2::UNANCHORED, &match, 1))
    return lines.size();
  return records::whole_record_bytes(lines.substr(0, match.data() - lines.data()), {});
}

bool Pattern::found_in(std::string_view text) const {
  return records::is_padded_utf8(text) ? RE2::PartialMatch(text, *regex_)
                                       : RE2::PartialMatch(mended(text), *regex_);
}

void Pattern::for_each_match(std::string_view text, const std::function<void(std::string_view)>& take) const {
  if (records::is_padded_utf8(text)) {
    find_matches(*regex_, text,
                 [&](std::size_t start, std::size_t end) { take(text.substr(start, end - start)); });
    return;
  }
  Unmender unmender(text);
  find_matches(*regex_, mended(text), [&](std::size_t start, std::size_t end) {
    const char* first = unmender.place_of(start);
    take({first, unmender.place_of(end)});
  });
}

std::optional<std::string> Pattern::as_literal() const {
  static const RE2 literal(R"((?:[^\\.+*?()|\[\]{}^$]|\\[[:punct:]])+)");
  static const RE2 escaped(R"(\\(.))");
  std::string text = regex_->pattern();
  if (!RE2::FullMatch(text, literal)) return std::nullopt;
  RE2::GlobalReplace(&text, escaped, R"(\1)");
  return text;
}

std::optional<std::bitset<256>> Pattern::as_runs() const {
  // One repeated class that names only ASCII characters. It therefore treats all others alike.
  static const RE2 ascii_class_run(
      R"((?:\\[dDsSwW]|\[\^?(?:[^\\\[\]^[:^ascii:]]|\\[[:punct:]dDsSwWfnrtv]|\[:[a-z]+:\])+\])\+)");
  if (!RE2::FullMatch(regex_->pattern(), ascii_class_run)) return std::nullopt;
  std::bitset<256> members;
  if (RE2::FullMatch("é", *regex_)) members.set();
  for (std::size_t byte = 0; byte < 0x80; ++byte) {
    members[byte] = RE2::FullMatch(std::string(1, static_cast<char>(byte)), *regex_);
  }
  return members;
}

bool Pattern::is_repeated_class() const {
  static const RE2 class_run(R"((?:\\[pP](?:\w|\{\^?\w+\})|\[\^?(?:[^\\\[\]]|\\.|\[:[a-z]+:\])+\])\+)");
  return RE2::FullMatch(regex_->pattern(), class_run);
}

}  // namespace shoal::operators
