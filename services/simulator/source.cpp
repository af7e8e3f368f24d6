#include "simulator/source.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <vector>

#include "base/error.hpp"
#include "base/system.hpp"
#include "base/units.hpp"
#include "files/compression.hpp"
#include "files/names.hpp"

namespace shoal::simulator {
namespace {

std::string unpack(std::string_view packed, files::Compression compression, std::size_t max_bytes) {
  const auto unpacker = files::make_unpacker(compression);
  std::vector<char> buffer(256 * kib);
  std::string text;
  for (bool complete = true; !complete || !packed.empty();) {
    if (complete) unpacker->begin_member();
    std::span<char> room(buffer);
    const std::size_t offered = packed.size();
    complete = unpacker->step(packed, room, false);
    text.append(buffer.data(), room.data());
    if (!complete && room.size() == buffer.size() && packed.size() == offered) {
      fail(Fault::invalid, "it is cut short");
    }
    if (text.size() > max_bytes) {
      fail(Fault::invalid, "it holds more than {}", format_size(max_bytes));
    }
  }
  return text;
}

}  // namespace

Source::Source(const std::string& path, std::size_t max_bytes)
    : whole_{std::make_shared<const std::string>(path)}, text_(read_file(path, max_bytes)) {
  if (const auto compression = files::compression_of(path); compression != files::Compression::none) {
    try {
      text_ = unpack(text_, compression, max_bytes);
    } catch (const Error& error) {
      whole_.refuse("cannot unpack the file: {}", error.what());
    }
  }
  if (text_.find('\0') != std::string::npos) {
    whole_.refuse(
        "the file holds NUL bytes; save it as UTF-8, or if it is packed, end its name in .gz or .zst");
  }
  if (constexpr std::string_view mark = "\xef\xbb\xbf"; text_.starts_with(mark)) text_.erase(0, mark.size());
}

char Source::first_character() const {
  const std::size_t first = text_.find_first_not_of(white_space);
  return first == std::string::npos ? '\0' : text_[first];
}

job::Location Source::at(std::size_t offset) const {
  offset = std::min(offset, text_.size());
  const auto [from, to] = std::minmax(offset, counted_to_);
  line_ += (offset < counted_to_ ? -1 : 1) * std::count(text_.data() + from, text_.data() + to, '\n');
  counted_to_ = offset;
  return {whole_.file, static_cast<std::uint32_t>(line_)};
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(white_space), text.size()));
  return text.substr(0, text.find_last_not_of(white_space) + 1);
}

std::optional<double> number_in(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end() || !std::isfinite(number)) return {};
  return number;
}

}  // namespace shoal::simulator
