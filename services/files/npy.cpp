// NumPy's `.npy` format: a header with a Python dictionary, and then the array.

#include <algorithm>
#include <charconv>

#include "base/error.hpp"
#include "base/text.hpp"
#include "files/formats.hpp"

namespace shoal::files {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";

[[noreturn]] void refuse_npy_header(std::string_view key) {
  throw BadData(npy_magic.size(), fmt::format("the .npy header is damaged: it has no valid '{}'", key));
}

/// The dictionary's text from a key's value on.
std::string_view npy_value(std::string_view header, std::string_view key) {
  const auto colon = header.find(':', header.find(key));
  const auto start = header.find_first_not_of(": ", colon);
  if (start == std::string_view::npos) refuse_npy_header(key);
  return header.substr(start);
}

/// Such as `'<f8'`.
Element npy_element(std::string_view value) {
  using enum Element::Kind;
  const auto type = value.starts_with('[') ? "a structure" : value.substr(1, value.find(value[0], 1) - 1);
  if (type.size() == 3 && std::string_view("<>|=").find(type[0]) != std::string_view::npos &&
      std::string_view("biuf").find(type[1]) != std::string_view::npos) {
    const auto kind = type[1] == 'f' ? floating : type[1] == 'i' ? signed_integer : unsigned_integer;
    const Element element{kind, static_cast<std::uint8_t>(type[2] - '0'), type[0] == '>'};
    if (is_known(element)) return element;
  }
  throw BadData(
      npy_magic.size(),
      fmt::format("the array's type is {}, and Shoal reads integers, booleans, float32 and float64; "
                  "convert it with astype",
                  quote(type)));
}

/// Such as `(3, 4)`. A single number has the shape `()`.
std::vector<std::uint64_t> npy_shape(std::string_view value) {
  if (!value.starts_with('(')) refuse_npy_header("shape");
  std::vector<std::uint64_t> shape;
  for (value.remove_prefix(1);;) {
    // Python 2 wrote long integers with an L.
    value.remove_prefix(std::min(value.size(), value.find_first_not_of(", L")));
    if (value.starts_with(')')) break;
    const auto [end, error] = std::from_chars(value.begin(), value.end(), shape.emplace_back());
    if (error != std::errc{}) refuse_npy_header("shape");
    value = {end, value.end()};
  }
  if (shape.empty()) shape.push_back(1);
  return shape;
}

class Npy final : public Format {
 public:
  std::optional<Preamble> open(std::string_view start, bool whole) override {
    constexpr std::size_t length_offset = 8;
    if (!start.starts_with(npy_magic) || start.size() < length_offset + 4) {
      throw BadData(0, "this is not a .npy file, since it has no NumPy header");
    }
    const int version = static_cast<unsigned char>(start[npy_magic.size()]);
    if (version < 1 || version > 3) {
      throw BadData(npy_magic.size(), fmt::format("version {} of the .npy format is unknown", version));
    }
    const std::size_t header_offset = length_offset + (version == 1 ? 2 : 4);
    std::size_t length = 0;
    for (auto at = header_offset; at-- > length_offset;) {
      length = length << 8 | static_cast<unsigned char>(start[at]);
    }
    if (header_offset + length > start.size()) {
      if (whole) throw BadData(start.size(), "the .npy header is cut short");
      return std::nullopt;
    }
    const auto header = start.substr(header_offset, length);
    return Preamble{.bytes = header_offset + length,
                    .array = Preamble::Array{npy_element(npy_value(header, "descr")),
                                             npy_shape(npy_value(header, "shape")),
                                             npy_value(header, "fortran_order").starts_with("True")}};
  }
};

}  // namespace

std::unique_ptr<Format> make_npy() { return std::make_unique<Npy>(); }

}  // namespace shoal::files
