#include "tables/encoding.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "files/archive_stream.hpp"
#include "files/names.hpp"
#include "files/text_lines.hpp"
#include "tables/schema.hpp"

namespace shoal::tables {
namespace {

constexpr std::size_t longest_character_bytes = 4;

/// A file's bytes from its start, unpacked if its name says so.
class Unpacked {
 public:
  explicit Unpacked(const files::InputFile& file) : file_(file) {
    if (const auto compression = files::compression_of(file.path()); compression != files::Compression::none)
      archive_.emplace(compression).open(file);
  }

  /// Returns fewer bytes than asked for only at the end.
  std::size_t read(std::span<char> into) {
    if (archive_) return archive_->read(into);
    const auto count = std::min<std::uint64_t>(into.size(), file_.size() - offset_);
    file_.read(into.first(count), std::exchange(offset_, offset_ + count));
    return count;
  }

 private:
  const files::InputFile& file_;
  std::optional<files::ArchiveStream> archive_;
  std::uint64_t offset_ = 0;
};

}  // namespace

Encoding::Encoding(const std::string& name) : name_(name) {
  auto* const converter = ::iconv_open("UTF-8", folded(name) == "latin-1" ? "latin1" : name.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    fail(Fault::invalid, "there is no encoding {}; `iconv -l` lists them", quote(name));
  converter_.reset(converter, ::iconv_close);
}

bool Encoding::is_wide() const {
  std::string_view line_feed = "\n";
  return convert_front(line_feed) != "\n";
}

std::string Encoding::convert_front(std::string_view& text) const {
  std::string converted(longest_character_bytes * text.size(), '\0');
  char* in = const_cast<char*>(text.data());
  char* out = converted.data();
  std::size_t in_left = text.size();
  std::size_t out_left = converted.size();
  ::iconv(converter_.get(), &in, &in_left, &out, &out_left);
  text = {in, in_left};
  converted.resize(converted.size() - out_left);
  return converted;
}

std::string Encoding::convert(std::string_view text, const std::string& file_name) const {
  auto converted = convert_front(text);
  if (!text.empty())
    fail(Fault::invalid, R"({} is not in the stated "encoding", at {})", file_name,
         quote(text.substr(0, 40)));
  return converted;
}

void Encoding::convert(const files::InputFile& file, int out_fd) const {
  Unpacked bytes(file);
  std::string buffer(std::min<std::uint64_t>(256 * kib, 4 * kib + file.size()), '\0');
  std::uint64_t line = 1;
  std::string_view rest;
  for (bool last = false; !last;) {
    const auto kept = rest.size();
    std::ranges::copy(rest, buffer.begin());
    rest = {buffer.data(), kept + bytes.read(std::span(buffer).subspan(kept))};
    last = rest.size() < buffer.size();
    const auto converted = convert_front(rest);
    line += std::ranges::count(converted, '\n');
    if (rest.size() >= (last ? 1 : longest_character_bytes)) {
      fail(Fault::invalid, R"({}, line {}: this is not {}; the file is damaged, or has another "encoding")",
           quote(file.path()), line, name_);
    }
    write_all(out_fd, converted, "cannot spill a table");
  }
}

std::optional<Encoding> wide_encoding_of(const files::InputFile& file) {
  std::array<char, 16> start{};
  const auto name = files::wide_encoding_of({start.data(), Unpacked(file).read(start)});
  return name.empty() ? std::nullopt : std::optional(Encoding(std::string(name)));
}

}  // namespace shoal::tables
