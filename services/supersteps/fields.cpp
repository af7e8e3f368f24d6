#include "supersteps/fields.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>

#include "base/error.hpp"
#include "base/letters.hpp"
#include "base/text.hpp"
#include "records/short_number.hpp"

namespace shoal::supersteps {
namespace {

bool is_blank(char byte) { return byte == ' ' || byte == '\t' || byte == '\r'; }

void skip_blanks(std::string_view& text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
}

std::string_view bare(std::string_view field) {
  for (;; field = field.substr(1, field.size() - 2)) {
    skip_blanks(field);
    while (!field.empty() && is_blank(field.back())) field.remove_suffix(1);
    if (field.size() < 2 || field.front() != '"' || field.back() != '"') return field;
  }
}

/// `from_chars` takes no plus sign.
std::string_view without_plus(std::string_view field) {
  return field.starts_with('+') && !field.starts_with("+-") ? field.substr(1) : field;
}

template <class Stored, class Number>
void convert_as(std::string_view packed, bool big_endian, Number* to) {
  if (std::is_same_v<Stored, Number> && !big_endian) {
    packed.copy(reinterpret_cast<char*>(to), packed.size());
    return;
  }
  for (std::size_t at = 0; at < packed.size(); at += sizeof(Stored)) {
    auto bytes = records::load<std::array<char, sizeof(Stored)>>(packed.data() + at);
    if (big_endian) std::ranges::reverse(bytes);
    *to++ = static_cast<Number>(std::bit_cast<Stored>(bytes));  // NOLINT(bugprone-signed-char-misuse)
  }
}

template <class... Stored, class Number>
void convert_by_size(std::string_view packed, Element element, Number* to) {
  ((sizeof(Stored) == element.bytes ? convert_as<Stored>(packed, element.big_endian, to) : void()), ...);
}

}  // namespace

void split_row(std::string_view row, char delimiter, std::vector<std::string_view>& fields) {
  fields.clear();
  for (std::size_t begin = 0; begin <= row.size();) {
    std::size_t end = begin;
    // A doubled quote closes the field and opens it again.
    while (end < row.size() && row[end] == '"') end = std::min(row.find('"', end + 1), row.size() - 1) + 1;
    end = std::min(row.find(delimiter, end), row.size());
    fields.push_back(bare(row.substr(begin, end - begin)));
    begin = end + 1;
  }
}

void split_line(std::string_view line, std::vector<std::string_view>& fields) {
  fields.clear();
  for (skip_blanks(line); !line.empty() && line.front() != '#' && line.front() != '%';) {
    std::size_t size = 0;
    while (size < line.size() && line[size] != ',' && !is_blank(line[size])) ++size;
    fields.push_back(bare(line.substr(0, size)));
    line.remove_prefix(size);
    skip_blanks(line);
    if (line.starts_with(',')) line.remove_prefix(1);
    skip_blanks(line);
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
}

std::optional<std::int64_t> integer_in(std::string_view field) {
  field = without_plus(field);
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(field.begin(), field.end(), value);
  const std::string_view rest(end, field.end());
  const bool whole = rest.empty() || (rest.front() == '.' && rest.find_first_not_of('0', 1) == rest.npos);
  return error == std::errc() && whole ? std::optional(value) : std::nullopt;
}

std::optional<double> number_in(std::string_view field) {
  // Both the digits and the scale are then exact, so their quotient is rounded correctly.
  static constexpr std::array<double, 16> scales{1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  if (const records::ShortNumber number(field);
      number.valid() && number.rest.empty() && number.digits < scales.size()) [[likely]] {
    const auto units = static_cast<std::int64_t>(number.units);
    return static_cast<double>(number.negative ? -units : units) / scales[number.fraction_digits];
  }
  field = without_plus(field);
  double value = 0;
  const auto [end, error] = std::from_chars(field.begin(), field.end(), value);
  return error == std::errc() && end == field.end() && std::isfinite(value) ? std::optional(value)
                                                                            : std::nullopt;
}

std::vector<std::string> column_names(const Input::Shape& shape) {
  std::vector<std::string> names;
  names.reserve(shape.columns.size());
  for (const std::string& column : shape.columns) names.emplace_back(bare(column));
  return names;
}

std::optional<std::size_t> column_named(std::span<const std::string> columns,
                                        std::initializer_list<std::string_view> names) {
  const auto found = std::ranges::find_first_of(columns, names, {}, lower_case);
  if (found == columns.end()) return std::nullopt;
  return found - columns.begin();
}

void require_one_line(Input& input, std::string_view line) {
  if (line.find_first_not_of(" \t\r", line.find('\r')) != std::string_view::npos)
    input.reject(line, R"(lines end in CR alone, not LF or CRLF; convert the file with tr '\r' '\n')");
}

void require_named_columns(const Input::Shape& shape) {
  const std::string header = fmt::format("{}", fmt::join(shape.columns, ","));
  const std::string padded = header + std::string(padding_bytes, '\0');
  std::vector<std::string_view> fields;
  split_line({padded.data(), header.size()}, fields);
  if (fields.empty() ||
      !std::ranges::all_of(fields, [](auto field) { return number_in(field).has_value(); })) {
    return;
  }
  fail(Fault::invalid,
       "the table's header is {}, which looks like data; state header = false on the input, with skip = 1 if "
       "it is a header after all",
       quote(header));
}

template <class Number>
void convert_elements(std::string_view packed, Element element, Number* to) {
  switch (element.kind) {
    case Element::Kind::unsigned_integer:
      return convert_by_size<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(packed, element, to);
    case Element::Kind::signed_integer:
      return convert_by_size<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(packed, element, to);
    case Element::Kind::floating:
      return convert_by_size<float, double>(packed, element, to);
  }
}

template void convert_elements(std::string_view, Element, float*);
template void convert_elements(std::string_view, Element, double*);
template void convert_elements(std::string_view, Element, std::int64_t*);

}  // namespace shoal::supersteps
