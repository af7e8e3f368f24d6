#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

/// What a field of text can be read as, with nothing lost. DuckDB would read `007` as 7, and `1.6` as 2.
namespace shoal::tables {

/// A column has the first that all of its values allow.
enum class Spelling {
  nothing,  ///< No value at all.
  stated_date,
  boolean,
  integer,
  huge_integer,
  real_dot,  ///< With a decimal point, and perhaps commas between thousands.
  real_comma,
  decimal_dot,  ///< Too many digits for a DOUBLE.
  decimal_comma,
  iso_date,
  day_first_date,
  month_first_date,
  timestamp,
  zoned_timestamp,
  day_first_timestamp,  ///< As spreadsheets save them, such as `31/12/2024 9:05 PM`.
  month_first_timestamp,
  time,
  text,

  // These are no readings, but facts that help to choose one.
  present,
  whole_dot,  ///< A `real_dot` with no fraction. It is the reading of a column that has only such.
  whole_comma,
  no_dot,
  no_comma,
};

/// A bit for each `Spelling`. A column's are those that all of its values have.
using Spellings = std::uint32_t;
inline constexpr Spellings all_spellings = ~Spellings{};

constexpr Spellings bit_of(Spelling spelling) { return Spellings{1} << static_cast<int>(spelling); }
/// For a column that has no value in all of its table, and so can stand for any type.
inline constexpr Spellings surely_empty = bit_of(Spelling::nothing);

constexpr bool allows(Spellings spellings, Spelling spelling) { return (spellings & bit_of(spelling)) != 0; }

/// Without the spaces around it.
inline std::string_view trimmed(std::string_view field) {
  while (field.starts_with(' ')) field.remove_prefix(1);
  while (field.ends_with(' ')) field.remove_suffix(1);
  return field;
}

/// Those of `among` that a trimmed field allows. `date_format` is for `strptime`, or empty.
Spellings spellings_of(std::string_view field, Spellings among, const std::string& date_format);

// Each of these returns nothing for a field of another spelling.
std::optional<std::int64_t> read_integer(std::string_view field);
std::optional<double> read_real(std::string_view field, char point);
/// In days since 1970.
std::optional<std::int32_t> read_date(std::string_view field, Spelling order);
/// As ISO 8601. `order` is that of its date.
std::optional<std::string> read_local_timestamp(std::string_view field, Spelling order);
/// As ISO 8601.
std::optional<std::string> read_stated_date(std::string_view field, const std::string& format);
/// Any number with at most `scale` digits that count after its point, as SQL spells it.
std::optional<std::string> read_number(std::string_view field, char point, std::size_t scale);

}  // namespace shoal::tables
