#include "tables/spellings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <ctime>

#include "tables/schema.hpp"

namespace shoal::tables {
namespace {

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

/// Takes things off the front of a field.
struct Scanner {
  std::string_view rest;

  bool take(char byte) {
    if (!rest.starts_with(byte)) return false;
    rest.remove_prefix(1);
    return true;
  }

  bool take(std::string_view text) {
    if (!rest.starts_with(text)) return false;
    rest.remove_prefix(text.size());
    return true;
  }

  std::string_view digits() {
    const auto taken = rest.substr(0, std::ranges::find_if_not(rest, is_digit) - rest.begin());
    rest.remove_prefix(taken.size());
    return taken;
  }

  /// -1 unless there are between `least` and `most` digits.
  int number(std::size_t least, std::size_t most) {
    const auto taken = digits();
    if (taken.size() < least || taken.size() > most) return -1;
    int value = 0;
    for (const char digit : taken) value = value * 10 + (digit - '0');
    return value;
  }

  bool two_digits_below(int limit) {
    const int value = number(2, 2);
    return value >= 0 && value < limit;
  }
};

struct Numeral {
  bool negative = false;
  bool has_plus = false;
  std::string_view whole;  ///< With any marks between thousands.
  std::size_t whole_digits = 0;
  std::string_view fraction;
  std::string_view exponent;  ///< From the `e` on.

  /// A zero in front, or the plus of a telephone number, shows that it is a code.
  [[nodiscard]] bool looks_like_quantity() const {
    return (whole.size() < 2 || whole[0] != '0') && (!has_plus || !fraction.empty());
  }

  [[nodiscard]] std::size_t scale() const { return fraction.find_last_not_of('0') + 1; }

  [[nodiscard]] std::size_t significant_digits() const {
    if (!whole.empty() && whole != "0") return whole_digits + scale();
    return scale() - std::min(scale(), fraction.find_first_not_of('0'));
  }

  [[nodiscard]] std::string in_sql() const {
    std::string text = negative ? "-" : "";
    if (whole.empty()) text += '0';
    std::ranges::copy_if(whole, std::back_inserter(text), is_digit);
    return text.append(fraction.empty() ? "" : ".").append(fraction).append(exponent);
  }
};

std::optional<Numeral> numeral_of(std::string_view field, char point) {
  Scanner scanner{field};
  // Spreadsheets in several languages write a true minus, and no-break spaces between thousands.
  const auto take_mark = [&] {
    return scanner.take(point == '.' ? ',' : '.') || scanner.take("\u00A0") || scanner.take("\u202F");
  };
  Numeral numeral{.negative = scanner.take('-') || scanner.take("\u2212")};
  numeral.has_plus = !numeral.negative && scanner.take('+');
  const auto start = scanner.rest;
  numeral.whole_digits = scanner.digits().size();
  if (numeral.whole_digits >= 1 && numeral.whole_digits <= 3 && start[0] != '0') {
    for (; take_mark(); numeral.whole_digits += 3) {
      if (scanner.digits().size() != 3) return {};
    }
  }
  numeral.whole = start.substr(0, start.size() - scanner.rest.size());
  const bool has_point = scanner.take(point);
  if (has_point) numeral.fraction = scanner.digits();
  if (has_point ? numeral.fraction.empty() : numeral.whole.empty()) return {};
  numeral.exponent = scanner.rest;
  if (scanner.take('e') || scanner.take('E')) {
    if (!scanner.take('-')) scanner.take('+');
    if (scanner.digits().empty()) return {};
  }
  return scanner.rest.empty() ? std::optional(numeral) : std::nullopt;
}

std::optional<double> parse_double(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

bool is_printed_as(double value, Numeral numeral) {
  numeral.fraction = numeral.fraction.substr(0, numeral.scale());
  const auto wanted = numeral.in_sql();
  std::array<char, 400> text{};
  const auto fits = [&](auto... precision) {
    return std::string_view(
               text.data(),
               std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed, precision...).ptr) ==
           wanted;
  };
  return fits() || fits(static_cast<int>(numeral.scale()));
}

/// Those of DECIMAL(38, 18).
bool is_long_decimal(std::string_view field, char point) {
  const auto numeral = numeral_of(field, point);
  return numeral && numeral->looks_like_quantity() && numeral->exponent.empty() &&
         numeral->whole_digits <= 20 && numeral->scale() <= 18;
}

bool is_whole_real(std::string_view field, char point) {
  const auto numeral = numeral_of(field, point);
  return numeral && numeral->fraction.empty() && numeral->exponent.empty() && read_real(field, point);
}

bool is_huge_integer(std::string_view field) {
  Scanner scanner{field};
  scanner.take('-');
  const auto digits = scanner.digits();
  return scanner.rest.empty() && !digits.empty() && digits.size() <= 38 &&
         (digits.size() == 1 || digits[0] != '0');
}

std::optional<std::int32_t> day_number(int year, int month, int day) {
  if (year < 0 || month < 0 || day < 0) return {};
  const std::chrono::year_month_day date{std::chrono::year(year), std::chrono::month(month),
                                         std::chrono::day(day)};
  if (!date.ok()) return {};
  return static_cast<std::int32_t>(std::chrono::sys_days(date).time_since_epoch().count());
}

bool take_time(Scanner& scanner) {
  if (!scanner.two_digits_below(24) || !scanner.take(':') || !scanner.two_digits_below(60)) return false;
  if (!scanner.take(':')) return true;
  return scanner.two_digits_below(60) && (!scanner.take('.') || scanner.number(1, 6) >= 0);
}

bool is_timestamp(std::string_view field, bool zoned) {
  constexpr std::size_t date_bytes = 10;
  if (field.size() < date_bytes || !read_date(field.substr(0, date_bytes), Spelling::iso_date)) return false;
  Scanner scanner{field.substr(date_bytes)};
  if (scanner.rest.empty()) return !zoned;
  if ((!scanner.take(' ') && !scanner.take('T')) || !take_time(scanner)) return false;
  if (!zoned || scanner.take('Z')) return scanner.rest.empty();
  return (scanner.take('+') || scanner.take('-')) && scanner.two_digits_below(24) &&
         (!scanner.take(':') || scanner.two_digits_below(60)) && scanner.rest.empty();
}

bool is_spelt(std::string_view field, Spelling spelling, const std::string& date_format) {
  using enum Spelling;
  switch (spelling) {
    case nothing:
      return false;
    case stated_date:
      return !date_format.empty() && read_stated_date(field, date_format);
    case boolean:
      return field.size() <= 5 && (folded(field) == "true" || folded(field) == "false");
    case integer:
      return read_integer(field).has_value();
    case huge_integer:
      return is_huge_integer(field);
    case real_dot:
    case real_comma:
      return read_real(field, spelling == real_dot ? '.' : ',').has_value();
    case whole_dot:
    case whole_comma:
      return is_whole_real(field, spelling == whole_dot ? '.' : ',');
    case decimal_dot:
    case decimal_comma:
      return is_long_decimal(field, spelling == decimal_dot ? '.' : ',');
    case iso_date:
    case day_first_date:
    case month_first_date:
      return read_date(field, spelling).has_value();
    case timestamp:
    case zoned_timestamp:
      return is_timestamp(field, spelling == zoned_timestamp);
    case day_first_timestamp:
    case month_first_timestamp:
      return read_local_timestamp(field, spelling == day_first_timestamp ? day_first_date : month_first_date)
          .has_value();
    case time: {
      Scanner scanner{field};
      return take_time(scanner) && scanner.rest.empty();
    }
    case no_dot:
    case no_comma:
      return field.find(spelling == no_dot ? '.' : ',') == std::string_view::npos;
    case text:
    case present:
      break;
  }
  return true;
}

}  // namespace

Spellings spellings_of(std::string_view field, Spellings among, const std::string& date_format) {
  if (field.empty()) return among & ~bit_of(Spelling::present);
  Spellings found = 0;
  for (Spellings rest = among & (2 * bit_of(Spelling::no_comma) - 1); rest != 0; rest &= rest - 1) {
    const auto spelling = static_cast<Spelling>(std::countr_zero(rest));
    if (is_spelt(field, spelling, date_format)) found |= bit_of(spelling);
  }
  return found;
}

std::optional<std::int64_t> read_integer(std::string_view field) {
  const auto digits = field.substr(field.starts_with('-') ? 1 : 0);
  if (digits.empty() || (digits.size() > 1 && digits[0] == '0')) return {};
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(field.data(), field.data() + field.size(), value);
  return error == std::errc{} && end == field.data() + field.size() ? std::optional(value) : std::nullopt;
}

std::optional<double> read_real(std::string_view field, char point) {
  const auto numeral = numeral_of(field, point);
  if (!numeral) {
    constexpr std::array specials{"nan", "inf", "-inf", "infinity", "-infinity"};
    return field.size() <= 9 && std::ranges::count(specials, folded(field)) != 0 ? parse_double(field)
                                                                                 : std::nullopt;
  }
  if (!numeral->looks_like_quantity()) return {};
  const bool is_plain = point == '.' && (field[0] == '-' || is_digit(field[0])) &&
                        numeral->whole.size() == numeral->whole_digits;
  const auto value = is_plain ? parse_double(field) : parse_double(numeral->in_sql());
  // A DOUBLE holds any 15 digits. More must be as it would be printed, unless an exponent shows that it was
  // one.
  const auto digits = numeral->significant_digits();
  if (!value || digits <= 15 || !numeral->exponent.empty()) return value;
  return digits <= 17 && !numeral->fraction.empty() && is_printed_as(*value, *numeral) ? value : std::nullopt;
}

std::optional<std::int32_t> read_date(std::string_view field, Spelling order) {
  Scanner scanner{field};
  const bool iso = order == Spelling::iso_date;
  const int first = iso ? scanner.number(4, 4) : scanner.number(1, 2);
  const char mark = scanner.rest.empty() ? '\0' : scanner.rest[0];
  // Whoever writes dots puts the day first.
  if (mark != '-' && mark != '/' && (mark != '.' || order != Spelling::day_first_date)) return {};
  scanner.take(mark);
  const int second = scanner.number(iso ? 2 : 1, 2);
  if (!scanner.take(mark)) return {};
  const int third = iso ? scanner.number(2, 2) : scanner.number(4, 4);
  if (!scanner.rest.empty()) return {};
  if (iso) return day_number(first, second, third);
  return order == Spelling::day_first_date ? day_number(third, second, first)
                                           : day_number(third, first, second);
}

std::optional<std::string> read_local_timestamp(std::string_view field, Spelling order) {
  const auto space = std::min(field.find(' '), field.size());
  const auto days = read_date(field.substr(0, space), order);
  if (!days) return {};
  const std::chrono::year_month_day day{std::chrono::sys_days(std::chrono::days(*days))};
  auto date = fmt::format("{:04}-{:02}-{:02}", static_cast<int>(day.year()),
                          static_cast<unsigned>(day.month()), static_cast<unsigned>(day.day()));
  if (space == field.size()) return date;

  Scanner scanner{field.substr(space + 1)};
  int hour = scanner.number(1, 2);
  if (scanner.rest.ends_with(" AM") || scanner.rest.ends_with(" PM")) {
    if (hour < 1 || hour > 12) return {};
    hour = hour % 12 + (scanner.rest.ends_with("PM") ? 12 : 0);
    scanner.rest.remove_suffix(3);
  }
  auto moment = fmt::format("{} {:02}{}", date, hour, scanner.rest);
  return is_timestamp(moment, false) ? std::optional(std::move(moment)) : std::nullopt;
}

std::optional<std::string> read_stated_date(std::string_view field, const std::string& format) {
  const std::string text(field);
  std::tm time{.tm_mday = 1};
  const char* end = ::strptime(text.c_str(), format.c_str(), &time);
  const int year = time.tm_year + 1900;
  if (end == nullptr || *end != '\0' || !day_number(year, time.tm_mon + 1, time.tm_mday)) return {};
  const auto zone_minutes = std::abs(time.tm_gmtoff) / 60;
  const auto zone =
      fmt::format("{}{:02}:{:02}", time.tm_gmtoff < 0 ? '-' : '+', zone_minutes / 60, zone_minutes % 60);
  return fmt::format("{:04}-{:02}-{:02} {:02}:{:02}:{:02}{}", year, time.tm_mon + 1, time.tm_mday,
                     time.tm_hour, time.tm_min, time.tm_sec, time.tm_gmtoff == 0 ? "" : zone);
}

std::optional<std::string> read_number(std::string_view field, char point, std::size_t scale) {
  const auto numeral = numeral_of(field, point);
  if (scale == std::string::npos && !numeral && read_real(field, point)) return std::string(field);
  if (!numeral || numeral->scale() > scale || (!numeral->exponent.empty() && scale != std::string::npos))
    return {};
  return numeral->in_sql();
}

}  // namespace shoal::tables
