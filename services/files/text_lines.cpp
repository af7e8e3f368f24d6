#include "files/text_lines.hpp"

#include <array>
#include <utility>

#include "base/error.hpp"
#include "base/units.hpp"
#include "records/cursor.hpp"

namespace shoal::files {
namespace {

/// The extension that would have the file unpacked, if its first bytes show that it is compressed.
std::string_view missing_extension_of(std::string_view text) {
  if (text.starts_with("\x1f\x8b\x08")) return ".gz";
  if (text.starts_with("\x28\xb5\x2f\xfd")) return ".zst";
  // pzstd starts with a skippable frame.
  if (text.starts_with("P*M\x18")) return ".zst";
  return {};
}

/// The name of a binary format that is not read as text, if a file's first bytes show one.
std::string_view binary_format_of(std::string_view text) {
  using namespace std::string_view_literals;
  // Ordinary text may start with "BZh", so the mark of a block or of the end must follow the level.
  if (text.starts_with("BZh") && text.size() > 4 &&
      (text.substr(4).starts_with("1AY&SY") || text.substr(4).starts_with("\x17rE8P\x90"))) {
    return "bzip2";
  }
  constexpr auto signatures =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"\3757zXZ\0"sv, "xz"},
                                                                    {"PK\x03\x04", "zip"},
                                                                    {"PK\x05\x06", "zip"},
                                                                    {"\x04\"M\x18", "lz4"},
                                                                    {"\x02!L\x18", "lz4"},
                                                                    {"7z\xbc\xaf'\x1c", "7z"},
                                                                    {"PAR1\x15", "Parquet"},
                                                                    {"\x93NUMPY", "NumPy"}});
  for (const auto& [signature, name] : signatures) {
    if (text.starts_with(signature)) return name;
  }
  return {};
}

}  // namespace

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

std::size_t check_encoding(std::string_view start) {
  if (const auto encoding = wide_encoding_of(start); !encoding.empty()) {
    throw BadData(0, fmt::format("the text is {0}; convert it with `iconv -f {0} -t UTF-8`", encoding));
  }
  if (const auto extension = missing_extension_of(start); !extension.empty()) {
    throw BadData(0, fmt::format("the data is compressed, and is not lines; Shoal unpacks it once if the "
                                 "name ends in {}",
                                 extension));
  }
  if (const auto format = binary_format_of(start); !format.empty()) {
    throw BadData(0, fmt::format(R"(this is {} data, not text; convert it, or state format = "bytes" to )"
                                 "give it to a command as it is",
                                 format));
  }
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  return start.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
}

void refuse_nul(std::string_view text) {
  if (const auto at = text.find('\0'); at != std::string_view::npos) {
    throw BadData(at, "a NUL byte is here, so the file is damaged or is not text");
  }
}

std::uint64_t find_line(File& file, std::uint64_t begin, std::uint64_t end) {
  for (auto offset = begin - 1; offset + 1 < end;) {
    const auto bytes = file.peek(offset).substr(0, end - offset);
    if (const auto found = bytes.find('\n'); found != std::string_view::npos) return offset + found + 1;
    offset += bytes.size();
    if (offset - begin > max_record_bytes) throw BadData(begin - 1, long_line_problem());
  }
  return end;
}

std::string long_line_problem() {
  return fmt::format(R"(a line is over the limit of {}; binary data needs format = "fixed" or "bytes")",
                     format_size(max_record_bytes));
}

std::size_t whole_line_bytes(std::span<const char> bytes) {
  return records::whole_record_bytes({bytes.data(), bytes.size()}, RecordFormat{});
}

void put_lines(std::span<char> bytes, char* tidy_end, std::string_view last_line, Sink& sink) {
  if (!last_line.empty()) {
    std::memmove(tidy_end, last_line.data(), last_line.size());
    tidy_end += last_line.size();
    *tidy_end++ = '\n';
  }
  if (tidy_end != bytes.data()) sink.put_block({.bytes = {bytes.data(), tidy_end}});
}

}  // namespace shoal::files
