#include "tables/field_readers.hpp"

#include "base/error.hpp"
#include "base/ids.hpp"
#include "tables/short_numeral.hpp"

namespace shoal::tables {
namespace {

char point_of(Spelling spelling) {
  using enum Spelling;
  return spelling == real_comma || spelling == decimal_comma || spelling == whole_comma ? ',' : '.';
}

/// The field as DuckDB's casts expect it.
std::optional<std::string> checked_text(std::string_view field, const FieldReader& reader) {
  const Spelling spelling = reader.spelling;
  if (reader.scale) return read_number(field, point_of(spelling), *reader.scale);
  if (spelling == Spelling::stated_date) {
    const auto moment = read_stated_date(field, reader.date_format);
    return moment && reader.type == "DATE" && !moment->ends_with(" 00:00:00") ? std::nullopt : moment;
  }
  if (spelling == Spelling::day_first_timestamp) return read_local_timestamp(field, Spelling::day_first_date);
  if (spelling == Spelling::month_first_timestamp)
    return read_local_timestamp(field, Spelling::month_first_date);
  if (spellings_of(field, bit_of(spelling), {}) == 0) return {};
  constexpr Spellings with_marks = bit_of(Spelling::decimal_dot) | bit_of(Spelling::decimal_comma) |
                                   bit_of(Spelling::whole_dot) | bit_of(Spelling::whole_comma);
  if (!allows(with_marks, spelling)) return std::string(field);
  return read_number(field, point_of(spelling), std::string::npos);
}

using RowList = std::array<std::uint16_t, vector_rows>;

/// Stores the values of the short numerals, if the type is theirs. Lists the other rows, and returns how
/// many.
template <class Value>
[[SHOAL_SHUFFLES]] std::size_t read_quickly(Texts fields, std::size_t rows, char point, Value* values,
                                            RowList& left) {
  std::size_t count = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    bool is_read = false;
    if constexpr (std::is_same_v<Value, double> || std::is_same_v<Value, std::int64_t>) {
      if (!fields.is_null(row)) {
        constexpr bool is_real = std::is_same_v<Value, double>;
        const ShortNumeral numeral(fields[row], is_real ? std::optional(point) : std::nullopt);
        if constexpr (is_real) values[row] = numeral.real();
        if constexpr (!is_real) values[row] = numeral.integer();
        is_read = numeral.valid;
      }
    }
    if (!is_read) left[count++] = static_cast<std::uint16_t>(row);
  }
  return count;
}

/// `read(field, row, value)` stores a value and returns true, or returns false. It gets only the fields that
/// `read_quickly` leaves.
template <class Value, class Read>
void read_each(const FieldReader& reader, Texts fields, std::size_t rows, duckdb_vector out,
               std::size_t first_row, Read read) {
  RowList left;
  auto* const values = static_cast<Value*>(DUCKDB(vector_get_data)(out)) + first_row;
  const auto count = read_quickly(fields, rows, point_of(reader.spelling), values, left);
  for (const std::size_t row : std::span(left).first(count)) {
    const auto field = fields.is_null(row) ? "" : trimmed(text_of(fields[row]));
    if (field.empty()) {
      set_null(out, first_row + row);
    } else if (!read(field, first_row + row, values[row])) {
      throw Misfit(reader, field);
    }
  }
}

/// What `read_fields` gives.
enum class Reading { integer, real, date, text };

struct ReadingFunction {
  const char* name;
  duckdb_type result;
};

constexpr std::array<ReadingFunction, 4> reading_functions{{{"shoal_read_integer", DUCKDB_TYPE_BIGINT},
                                                            {"shoal_read_real", DUCKDB_TYPE_DOUBLE},
                                                            {"shoal_read_date", DUCKDB_TYPE_DATE},
                                                            {"shoal_read_text", DUCKDB_TYPE_VARCHAR}}};

Reading reading_of(const FieldReader& reader) {
  using enum Spelling;
  const Spelling spelling = reader.spelling;
  if (reader.scale) return Reading::text;
  if (spelling == integer) return Reading::integer;
  if (spelling == real_dot || spelling == real_comma) return Reading::real;
  const bool is_date = spelling == iso_date || spelling == day_first_date || spelling == month_first_date;
  return is_date ? Reading::date : Reading::text;
}

}  // namespace

bool is_direct(const FieldReader& reader) { return reading_of(reader) != Reading::text; }

void read_fields(const FieldReader& reader, Texts fields, std::size_t rows, duckdb_vector out,
                 std::size_t first_row) {
  const auto parse_each = [&](auto parse) {
    using Value = typename decltype(parse(std::string_view()))::value_type;
    read_each<Value>(reader, fields, rows, out, first_row,
                     [&](std::string_view field, std::size_t, Value& stored) {
                       const std::optional<Value> value = parse(field);
                       stored = value.value_or(0);
                       return value.has_value();
                     });
  };
  switch (reading_of(reader)) {
    case Reading::integer:
      return parse_each(read_integer);
    case Reading::real:
      return parse_each([&](std::string_view field) { return read_real(field, point_of(reader.spelling)); });
    case Reading::date:
      return parse_each([&](std::string_view field) { return read_date(field, reader.spelling); });
    case Reading::text:
      break;
  }
  read_each<duckdb_string_t>(reader, fields, rows, out, first_row,
                             [&](std::string_view field, std::size_t row, duckdb_string_t&) {
                               const auto text = checked_text(field, reader);
                               if (text) assign_text(out, row, *text);
                               return text.has_value();
                             });
}

std::string FieldReaders::expression(FieldReader reader, const std::string& field) {
  using enum Spelling;
  const auto call = [&] {
    readers_.push_back(reader);
    return fmt::format("{}({}, {})", reading_functions.at(raw(reading_of(reader))).name, field,
                       readers_.size() - 1);
  };
  const Spelling spelling = reader.spelling;
  if (spelling == text && reader.type == "VARCHAR") return field;
  if (spelling == text || reader.scale) {
    // What DuckDB cannot cast goes on to a reader that accepts nothing, and so gets its file and line.
    const auto text_to_cast = spelling == text ? field : call();
    reader.spelling = nothing;
    reader.scale.reset();
    return fmt::format("coalesce(TRY_CAST({0} AS {1}), CAST({2} AS {1}))", text_to_cast, reader.type, call());
  }
  return is_direct(reader) ? call() : fmt::format("CAST({} AS {})", call(), reader.type);
}

void narrow_spellings(duckdb_data_chunk chunk, std::size_t rows, std::span<Spellings> spellings,
                      const std::string& date_format) {
  // All short numerals are spelt like one of these, but for one that could have a point between thousands.
  static const Spellings of_whole = spellings_of("1", all_spellings, {});
  static const Spellings of_fraction = spellings_of("0.5", all_spellings, {});
  for (std::size_t column = 0; column < spellings.size(); ++column) {
    const Texts texts(chunk, column);
    for (std::size_t row = 0; row < rows; ++row) {
      if (!texts.is_null(row) && date_format.empty()) {
        if (const ShortNumeral numeral(texts[row], '.'); numeral.valid && numeral.scale() != 3) {
          spellings[column] &= numeral.scale() == 0 ? of_whole : of_fraction;
          continue;
        }
      }
      spellings[column] = spellings_of(texts.is_null(row) ? "" : trimmed(text_of(texts[row])),
                                       spellings[column], date_format);
    }
  }
}

/// The functions `shoal_read_…(FIELD, READER)`. They are volatile, so that no filter keeps a row from them: a
/// column's type must not depend on which rows a plan happens to look at.
struct FieldFunction {
  static void apply(duckdb_function_info info, duckdb_data_chunk in, duckdb_vector out) {
    auto& all = *static_cast<Database::Context*>(DUCKDB(scalar_function_get_extra_info)(info))->field_readers;
    const auto rows = DUCKDB(data_chunk_get_size)(in);
    if (rows == 0) return;
    const Values<std::int32_t> numbers(in, 1);
    const auto number = static_cast<std::size_t>(numbers[0]);
    // A user's query can call these too.
    if (numbers.is_null(0) || number >= all.readers_.size() ||
        reading_functions.at(raw(reading_of(all.readers_[number]))).result !=
            DUCKDB(get_type_id)(own_type(DUCKDB(vector_get_column_type)(out)).get()))
      return DUCKDB(scalar_function_set_error)(info, "there is no such reader");
    try {
      read_fields(all.readers_[number], Texts(in, 0), rows, out, 0);
    } catch (const Misfit& misfit) {
      const std::lock_guard lock(all.mutex_);
      if (!all.misfit_) all.misfit_ = misfit;
      DUCKDB(scalar_function_set_error)(info, misfit.what());
    }
  }
};

void register_field_readers(duckdb_connection connection, Database::Context& context) {
  for (const auto& [name, result] : reading_functions) {
    const auto owner = owned(DUCKDB(create_scalar_function)(), DUCKDB(destroy_scalar_function));
    auto* const function = owner.get();
    DUCKDB(scalar_function_set_name)(function, name);
    DUCKDB(scalar_function_add_parameter)(function, simple_type(DUCKDB_TYPE_VARCHAR).get());
    DUCKDB(scalar_function_add_parameter)(function, simple_type(DUCKDB_TYPE_INTEGER).get());
    DUCKDB(scalar_function_set_return_type)(function, simple_type(result).get());
    DUCKDB(scalar_function_set_volatile)(function);
    DUCKDB(scalar_function_set_special_handling)(function);
    DUCKDB(scalar_function_set_extra_info)(function, &context, nullptr);
    DUCKDB(scalar_function_set_function)(function, FieldFunction::apply);
    if (DUCKDB(register_scalar_function)(connection, function) != DuckDBSuccess)
      fail(Fault::failed, "DuckDB refuses Shoal's function {}", name);
  }
}

}  // namespace shoal::tables
