#include "tables/field_readers.hpp"

#include "base/error.hpp"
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

}  // namespace

std::string FieldReaders::expression(FieldReader reader, const std::string& field) {
  using enum Spelling;
  const auto call = [&](const char* function) {
    readers_.push_back(reader);
    return fmt::format("shoal_read_{}({}, {})", function, field, readers_.size() - 1);
  };
  const Spelling spelling = reader.spelling;
  if (spelling == text && reader.type == "VARCHAR") return field;
  if (spelling == text || reader.scale) {
    // What DuckDB cannot cast goes on to a reader that accepts nothing, and so gets its file and line.
    const auto text_to_cast = spelling == text ? field : call("text");
    reader.spelling = nothing;
    reader.scale.reset();
    return fmt::format("coalesce(TRY_CAST({0} AS {1}), CAST({2} AS {1}))", text_to_cast, reader.type,
                       call("text"));
  }
  if (spelling == integer) return call("integer");
  if (spelling == real_dot || spelling == real_comma) return call("real");
  if (spelling == iso_date || spelling == day_first_date || spelling == month_first_date) return call("date");
  return fmt::format("CAST({} AS {})", call("text"), reader.type);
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
  /// `read(field, reader, row)` stores the value and returns true, or returns false. It gets only the rows
  /// that `read_quickly` leaves.
  template <class Value, class Read>
  static void apply(duckdb_function_info info, duckdb_data_chunk in, duckdb_vector out, Read read) {
    auto& all = *static_cast<Database::Context*>(DUCKDB(scalar_function_get_extra_info)(info))->field_readers;
    const auto rows = DUCKDB(data_chunk_get_size)(in);
    if (rows == 0) return;
    const Values<std::int32_t> numbers(in, 1);
    if (numbers.is_null(0) || static_cast<std::size_t>(numbers[0]) >= all.readers_.size())
      return DUCKDB(scalar_function_set_error)(info, "there is no such reader");
    const FieldReader& reader = all.readers_[numbers[0]];
    const Texts fields(in, 0);
    RowList left;
    const auto count = read_quickly(fields, rows, point_of(reader.spelling),
                                    static_cast<Value*>(DUCKDB(vector_get_data)(out)), left);
    for (const std::size_t row : std::span(left).first(count)) {
      const auto field = fields.is_null(row) ? "" : trimmed(text_of(fields[row]));
      if (field.empty()) {
        set_null(out, row);
      } else if (!read(field, reader, row)) {
        const std::lock_guard lock(all.mutex_);
        if (!all.misfit_) all.misfit_ = {reader, std::string(field)};
        return DUCKDB(scalar_function_set_error)(info, "a field does not fit its column's type");
      }
    }
  }

  template <class Value, class Parse>
  static void parse_all(duckdb_function_info info, duckdb_data_chunk in, duckdb_vector out, Parse parse) {
    auto* const values = static_cast<Value*>(DUCKDB(vector_get_data)(out));
    apply<Value>(info, in, out, [&](std::string_view field, const FieldReader& reader, std::size_t row) {
      const std::optional<Value> value = parse(field, reader.spelling);
      values[row] = value.value_or(0);
      return value.has_value();
    });
  }

  static void integers(duckdb_function_info info, duckdb_data_chunk in, duckdb_vector out) {
    parse_all<std::int64_t>(info, in, out,
                            [](std::string_view field, Spelling) { return read_integer(field); });
  }

  static void reals(duckdb_function_info info, duckdb_data_chunk in, duckdb_vector out) {
    parse_all<double>(info, in, out, [](std::string_view field, Spelling spelling) {
      return read_real(field, point_of(spelling));
    });
  }

  static void dates(duckdb_function_info info, duckdb_data_chunk in, duckdb_vector out) {
    parse_all<std::int32_t>(info, in, out, read_date);
  }

  static void texts(duckdb_function_info info, duckdb_data_chunk in, duckdb_vector out) {
    apply<duckdb_string_t>(info, in, out,
                           [&](std::string_view field, const FieldReader& reader, std::size_t row) {
                             const auto text = checked_text(field, reader);
                             if (text)
                               DUCKDB(vector_assign_string_element_len)(out, row, text->data(), text->size());
                             return text.has_value();
                           });
  }
};

void register_field_readers(duckdb_connection connection, Database::Context& context) {
  const auto add = [&](const char* name, duckdb_type result, duckdb_scalar_function_t body) {
    const auto owner = owned(DUCKDB(create_scalar_function)(), DUCKDB(destroy_scalar_function));
    auto* const function = owner.get();
    DUCKDB(scalar_function_set_name)(function, name);
    DUCKDB(scalar_function_add_parameter)(function, simple_type(DUCKDB_TYPE_VARCHAR).get());
    DUCKDB(scalar_function_add_parameter)(function, simple_type(DUCKDB_TYPE_INTEGER).get());
    DUCKDB(scalar_function_set_return_type)(function, simple_type(result).get());
    DUCKDB(scalar_function_set_volatile)(function);
    DUCKDB(scalar_function_set_special_handling)(function);
    DUCKDB(scalar_function_set_extra_info)(function, &context, nullptr);
    DUCKDB(scalar_function_set_function)(function, body);
    if (DUCKDB(register_scalar_function)(connection, function) != DuckDBSuccess)
      fail(Fault::failed, "DuckDB refuses Shoal's function {}", name);
  };
  add("shoal_read_integer", DUCKDB_TYPE_BIGINT, FieldFunction::integers);
  add("shoal_read_real", DUCKDB_TYPE_DOUBLE, FieldFunction::reals);
  add("shoal_read_date", DUCKDB_TYPE_DATE, FieldFunction::dates);
  add("shoal_read_text", DUCKDB_TYPE_VARCHAR, FieldFunction::texts);
}

}  // namespace shoal::tables
