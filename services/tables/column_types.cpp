#include "tables/column_types.hpp"

#include <algorithm>
#include <bit>

#include "base/error.hpp"
#include "base/text.hpp"
#include "tables/source.hpp"

namespace shoal::tables {
namespace {

using enum Spelling;

constexpr Spellings dot_numbers = bit_of(real_dot) | bit_of(decimal_dot);
constexpr Spellings comma_numbers = bit_of(real_comma) | bit_of(decimal_comma);

/// The decimal point that is stated, or that some column shows beyond doubt; otherwise 0.
char point_of_table(const job::Table& table, char delimiter, std::span<const Spellings> columns) {
  if (const auto stated = option_of(table.values, "decimal"); !stated.empty()) {
    if (stated != "." && stated != ",")
      fail(Fault::invalid, R"("decimal" must be "." or ",", not {})", quote(stated));
    return stated[0];
  }
  // Between commas, a quoted `1,5` is as likely to be a list.
  if (delimiter == ',') return '.';
  const auto shows = [&](Spellings these, Spellings others) {
    return std::ranges::any_of(columns,
                               [&](Spellings each) { return (each & these) != 0 && (each & others) == 0; });
  };
  const bool dot = shows(dot_numbers, comma_numbers);
  return dot == shows(comma_numbers, dot_numbers) ? '\0' : dot ? '.' : ',';
}

/// For a column such as `1.234`, which is a number either way. 0 if nothing speaks for one.
char likelier_point(Spellings spellings, char delimiter) {
  if (allows(spellings, no_comma) && (delimiter != ';' || allows(spellings, no_dot))) return '.';
  return allows(spellings, no_dot) && delimiter == ';' ? ',' : '\0';
}

std::string type_of(Spelling spelling, const std::string& date_format) {
  switch (spelling) {
    case stated_date:
      if (date_format.find("%z") != std::string::npos) return "TIMESTAMP WITH TIME ZONE";
      for (const char* part : {"%H", "%I", "%T", "%R", "%X", "%c", "%k", "%l", "%r", "%s"}) {
        if (date_format.find(part) != std::string::npos) return "TIMESTAMP";
      }
      return "DATE";
    case boolean:
      return "BOOLEAN";
    case integer:
      return "BIGINT";
    case huge_integer:
      return "HUGEINT";
    case real_dot:
    case real_comma:
      return "DOUBLE";
    case decimal_dot:
    case decimal_comma:
      return "DECIMAL(38,18)";
    case iso_date:
    case day_first_date:
    case month_first_date:
      return "DATE";
    case timestamp:
    case day_first_timestamp:
    case month_first_timestamp:
      return "TIMESTAMP";
    case zoned_timestamp:
      return "TIMESTAMP WITH TIME ZONE";
    case time:
      return "TIME";
    default:
      return "VARCHAR";
  }
}

/// How many digits a type of number keeps after the point; nothing for other types.
std::optional<std::size_t> scale_of(const std::string& type) {
  if (type == "DOUBLE" || type == "FLOAT") return std::string::npos;
  if (type.starts_with("DECIMAL(") && type.ends_with(')')) return std::stoul(type.substr(type.find(',') + 1));
  return is_integer_type(type) ? std::optional<std::size_t>(0) : std::nullopt;
}

void infer(FieldReader& reader, Spellings spellings, char point, char delimiter, bool point_is_binding) {
  const bool either_point = (spellings & dot_numbers) != 0 && (spellings & comma_numbers) != 0;
  if (either_point && point == '\0') point = likelier_point(spellings, delimiter);
  if (point != '\0' && (either_point || point_is_binding))
    spellings &= ~(point == '.' ? comma_numbers : dot_numbers);
  reader.spelling = static_cast<Spelling>(std::countr_zero(spellings));
  reader.type = spellings == surely_empty ? "\"NULL\"" : type_of(reader.spelling, reader.date_format);
  if ((bit_of(reader.spelling) & dot_numbers) != 0 && either_point && point == '\0') {
    reader.spelling = nothing;
    reader.problem = R"(could have a decimal point or a mark between thousands; state decimal = "." or ",")";
  } else if (reader.spelling == day_first_date && allows(spellings, month_first_date)) {
    reader.spelling = nothing;
    reader.problem =
        R"(could have its day or its month first; state date_format, such as "%d/%m/%Y" or "%m/%d/%Y")";
  } else if (reader.spelling == day_first_timestamp && allows(spellings, month_first_timestamp)) {
    reader.spelling = nothing;
    reader.problem = R"(could have its day or its month first; state date_format, such as "%d/%m/%Y %H:%M")";
  } else if (reader.spelling == real_dot || reader.spelling == real_comma) {
    const Spelling whole = reader.spelling == real_dot ? whole_dot : whole_comma;
    if (!allows(spellings, whole)) return;
    reader.spelling = whole;
    reader.type = type_of(integer, {});
  }
}

void impose(FieldReader& reader, const std::string& type, char point) {
  const bool is_date = type == "DATE" || type == "TIMESTAMP";
  const bool is_inferred = reader.type == type;
  const auto scale = scale_of(type);
  // A type does not say which of two readings is meant.
  const bool stays_ambiguous = !reader.problem.empty() && (is_inferred || (scale && reader.type != "DATE"));
  reader.type = type;
  if (stays_ambiguous) return;
  reader.problem = fmt::format(R"(is no {} as it stands; mend it, or change "types")", type);
  reader.scale = scale;
  if (scale) {
    const bool has_comma = allows(comma_numbers | bit_of(whole_comma), reader.spelling) || point == ',';
    reader.spelling = has_comma ? real_comma : real_dot;
  } else if (!is_date) {
    reader.spelling = text;
  } else if (!is_inferred) {
    reader.spelling = !reader.date_format.empty() ? stated_date : type == "DATE" ? iso_date : timestamp;
  }
}

}  // namespace

std::vector<FieldReader> choose_readers(Connection& connection, const job::Table& table, char delimiter,
                                        const Schema& columns, std::span<const Spellings> spellings) {
  const char point = point_of_table(table, delimiter, spellings);
  const bool point_is_binding = delimiter == ',' || table.values.contains("decimal");
  const auto stated = stated_types(connection, table, columns);
  std::vector<FieldReader> readers;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    FieldReader& reader =
        readers.emplace_back(FieldReader{.table = table.name,
                                         .column = columns[i].name,
                                         .date_format = option_of(table.values, "date_format")});
    infer(reader, spellings[i], point, delimiter, point_is_binding);
    if (!stated[i].empty()) impose(reader, stated[i], point);
  }
  return readers;
}

}  // namespace shoal::tables
