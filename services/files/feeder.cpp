#include "files/feeder.hpp"

#include <algorithm>
#include <cstring>

#include "files/boundaries.hpp"

namespace shoal::files {
namespace {

/// The name of the encoding, if a text's first bytes show one with wide characters.
std::string_view wide_encoding_of(std::string_view text) {
  using namespace std::string_view_literals;
  if (text.starts_with("\xff\xfe\0\0"sv) || text.starts_with("\0\0\xfe\xff"sv)) return "UTF-32";
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) return "UTF-16";

  // Without a byte-order mark, ASCII characters show as every other byte being zero.
  constexpr std::size_t telling_bytes = 16;
  if (text.size() < telling_bytes) return {};
  for (std::size_t i = 1; i < telling_bytes; ++i) {
    if ((text[i] == '\0') == (text[i - 1] == '\0')) return {};
  }
  return text.front() == '\0' ? "UTF-16BE" : "UTF-16LE";
}

/// The extension that would have the file unpacked, if its first bytes show that it is compressed.
std::string_view missing_extension_of(std::string_view text) {
  if (text.starts_with("\x1f\x8b\x08")) return ".gz";
  if (text.starts_with("\x28\xb5\x2f\xfd")) return ".zst";
  return {};
}

/// Turns each CRLF into LF, and returns the new end. The text ends in LF.
char* remove_carriage_returns(char* begin, char* end) {
  const auto next_return = [end](char* from) {
    auto* found = static_cast<char*>(std::memchr(from, '\r', end - from));
    return found == nullptr ? end : found;
  };
  char* from = next_return(begin);
  char* to = from;
  while (from != end) {
    if (from[1] == '\n') ++from;
    char* stop = next_return(from + 1);
    std::memmove(to, from, stop - from);
    to += stop - from;
    from = stop;
  }
  return to;
}

}  // namespace

void Feeder::add_records(Stream& stream) {
  for (bool more = true; more;) {
    const auto room = make_room();
    if (sink_.satisfied()) {
      filled_ = whole_;
      return;
    }
    const bool at_start = stream.position() == 0;
    const auto count = stream.read(room);
    more = count == room.size();
    filled_ += count;
    if (format_.fixed()) {
      take_fixed();
    } else {
      if (at_start) check_encoding(stream);
      take_lines(std::min(count, partial_bytes()));
      if (partial_bytes() > max_record_bytes) {
        stream.fail_at(stream.position() - partial_bytes(), long_line_problem());
      }
    }
  }
  end_records(stream);
}

void Feeder::add_bytes(Stream& stream) {
  const auto room = make_room();
  while (!sink_.satisfied()) {
    const auto count = stream.read(room);
    if (count == 0) break;
    sink_.put_bytes({room.data(), count});
  }
  sink_.end_bytes();
}

void Feeder::flush() {
  if (whole_ == 0) return;
  sink_.put_block({.bytes = {buffer_.data(), whole_}});
  std::memmove(buffer_.data(), buffer_.data() + whole_, partial_bytes());
  filled_ -= whole_;
  whole_ = 0;
}

std::span<char> Feeder::make_room() {
  if (whole_ >= read_bytes_ / 4) flush();
  // A read stops just past the limit, so that no longer line can become whole.
  const auto size = std::min(read_bytes_, max_record_bytes + 1 - partial_bytes());
  buffer_.reserve(filled_ + size);
  return {buffer_.data() + filled_, size};
}

void Feeder::take_lines(std::size_t count) {
  char* const end = buffer_.data() + filled_;
  auto* last = static_cast<char*>(::memrchr(end - count, '\n', count));
  if (last == nullptr) return;
  char* const partial = last + 1;
  char* const lines_end = remove_carriage_returns(buffer_.data() + whole_, partial);
  std::memmove(lines_end, partial, end - partial);
  whole_ = lines_end - buffer_.data();
  filled_ = whole_ + (end - partial);
}

void Feeder::take_fixed() { whole_ = filled_ - filled_ % format_.record_bytes; }

void Feeder::check_encoding(const Stream& stream) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  char* const start = buffer_.data() + whole_;
  const std::string_view text(start, partial_bytes());
  if (const auto encoding = wide_encoding_of(text); !encoding.empty()) {
    const std::string name(encoding);
    stream.fail_at(0, "the text is " + name + "; convert it with `iconv -f " + name + " -t UTF-8`");
  }
  if (const auto extension = missing_extension_of(text); !extension.empty()) {
    stream.fail_at(0, "the data is compressed, and is not lines; Shoal unpacks it once if the name ends in " +
                          std::string(extension));
  }
  if (text.starts_with(byte_order_mark)) {
    filled_ -= byte_order_mark.size();
    std::memmove(start, start + byte_order_mark.size(), partial_bytes());
  }
}

void Feeder::end_records(const Stream& stream) {
  if (partial_bytes() == 0) return;
  if (format_.fixed()) {
    stream.fail_at(stream.position() - partial_bytes(), partial_record_problem(partial_bytes(), format_));
  }
  // The last read left room, or it would not have been the last.
  buffer_.data()[filled_++] = '\n';
  whole_ = filled_;
}

}  // namespace shoal::files
