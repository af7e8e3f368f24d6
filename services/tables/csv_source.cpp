// CSV and TSV. The columns' types are settled on a sample, and checked in every row that is scanned.

#include <algorithm>
#include <bit>
#include <ranges>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "tables/column_types.hpp"
#include "tables/csv_fields.hpp"

namespace shoal::tables {
namespace {

constexpr std::uint64_t sample_bytes = 256 * kib;

job::Table with_text_keys(job::Table table, const std::string& format) {
  if (format == job::Table::pairs) table.types.try_emplace("key", "VARCHAR");
  return table;
}

class CsvSource final : public Source {
 public:
  explicit CsvSource(const Setup& setup) : Source(setup), fields_(setup) {}

  void settle(const Lesson& learnt) override {
    settled_.columns.clear();
    fields_.settle_names();
    settled_.spellings = learnt.spellings;
    settled_.spellings.resize(settled_.columns.size(), all_spellings);
    const auto rows = survey({}, settled_.spellings, sample_bytes);
    settled_.rows = static_cast<double>(rows) * static_cast<double>(settled_.bytes) /
                    static_cast<double>(std::max<std::uint64_t>(fields_.scanned_bytes(), 1));
    const auto all = readers();
    for (std::size_t i = 0; i < all.size(); ++i) settled_.columns[i].type = all[i].type;
    require_header_unlike_rows(all);
  }

  std::string scan(Share share) override {
    const auto all = readers();
    const auto fields = fields_.scan(share, all);
    std::vector<std::string> casts;
    for (const FieldReader& reader : all) {
      require_one_decimal_point(reader);
      if (is_direct(reader)) continue;
      const auto name = sql_name(reader.column);
      if (const auto value = field_readers().expression(reader, "r." + name); value != "r." + name)
        casts.push_back(fmt::format("{} AS {}", value, name));
    }
    return casts.empty() ? fields
                         : fmt::format("SELECT * REPLACE ({}) FROM ({}) AS r", listed(casts), fields);
  }

  std::optional<Lesson> diagnose(const Error& error, Share share) override {
    const auto misfit = field_readers().misfit() ? field_readers().misfit() : fields_.blame_row(share);
    if (!misfit) {
      // A query may compare with text that only later rows make right.
      return std::string_view(error.what()).starts_with("Conversion Error") ? learn({}) : std::nullopt;
    }
    const FieldReader& reader = misfit->reader;
    if (reader.table != table_.name) return {};
    const auto column =
        std::ranges::find(settled_.columns, reader.column, &Column::name) - settled_.columns.begin();
    // Only all of the table can show that a spelling stays ambiguous.
    const bool is_ambiguous = reader.spelling == Spelling::nothing && !reader.problem.empty();
    if (auto lesson = learn(is_ambiguous ? Share{} : share)) return lesson;
    fail(Fault::invalid, "{}: {} in the column {} {}", fields_.locate(share, column, misfit->field),
         quote(misfit->field), quote(reader.column),
         reader.problem.empty() ? "is no " + reader.type : reader.problem);
  }

  std::optional<Lesson> look_further(const std::string& query_text) override {
    const auto text = folded(query_text);
    const auto could_change = [&](std::size_t i) {
      return std::countr_zero(settled_.spellings[i]) != static_cast<int>(Spelling::text) &&
             text.find(folded(settled_.columns[i].name)) != std::string::npos;
    };
    if (std::ranges::none_of(std::views::iota(std::size_t{}, settled_.columns.size()), could_change))
      return {};
    Lesson lesson = learn({}).value_or(Lesson{settled_.spellings});
    for (Spellings& each : lesson.spellings) {
      if (allows(each, Spelling::nothing)) each = surely_empty;
    }
    return lesson;
  }

  std::string explain_text_columns(const std::string& query_text) override {
    const auto text = folded(query_text);
    const auto stated = stated_types(session_.connection, table_, settled_.columns);
    std::string lines;
    for (std::size_t i = 0; i < stated.size(); ++i) {
      const auto& [name, type] = settled_.columns[i];
      if (type != "VARCHAR" || !stated[i].empty() || text.find(folded(name)) == std::string::npos) continue;
      const auto odd = first_odd_value(i);
      if (!odd) continue;
      lines += fmt::format(
          "\n{0}: {1} makes the column {2} text; mend it, or state null = {1} if it stands for no value",
          fields_.locate({}, i, *odd), quote(*odd), quote(name));
    }
    return lines;
  }

 private:
  /// The first value of a column that can only be text, if most of those up to about there are not such.
  std::optional<std::string> first_odd_value(std::size_t column) {
    constexpr Spellings all_but_text = bit_of(Spelling::text) - 1;
    const auto date_format = option_of(table_.values, "date_format");
    std::optional<std::string> odd;
    std::int64_t others_lead = 0;
    const auto query = fmt::format("SELECT #{} FROM ({})", column + 1, fields_.scan({}));
    session_.connection.stream(query, [&](duckdb_data_chunk chunk, std::size_t rows) {
      const Texts texts(chunk, 0);
      for (std::size_t row = 0; row < rows; ++row) {
        const auto field = texts.is_null(row) ? "" : trimmed(text_of(texts[row]));
        if (field.empty()) continue;
        const bool is_odd = spellings_of(field, all_but_text, date_format) == 0;
        others_lead += is_odd ? -1 : 1;
        if (is_odd && !odd) odd = field;
      }
      return !odd;
    });
    return others_lead >= 0 ? odd : std::nullopt;
  }

  /// The delimiter is evidence for the decimal point, and one file's says nothing about another's.
  void require_one_decimal_point(const FieldReader& reader) const {
    using enum Spelling;
    constexpr Spellings with_marks = bit_of(real_dot) | bit_of(real_comma) | bit_of(decimal_dot) |
                                     bit_of(decimal_comma) | bit_of(whole_dot) | bit_of(whole_comma);
    const std::string& file = fields_.oddly_delimited_file();
    if (file.empty() || !allows(with_marks, reader.spelling) || table_.values.contains("decimal")) return;
    fail(Fault::invalid,
         R"({} has another delimiter than the table's first file, so the column {} may have another decimal )"
         R"(point there; state decimal = "." or "," if all files share one, or make it a table of its own)",
         file, quote(reader.column));
  }

  [[nodiscard]] std::vector<FieldReader> readers() const {
    return choose_readers(session_.connection, with_text_keys(table_, settled_.format), settled_.delimiter,
                          settled_.columns, settled_.spellings);
  }

  /// Narrows the spellings to those that a share allows, and returns how many rows it has.
  std::uint64_t survey(Share share, std::vector<Spellings>& spellings, std::uint64_t most_bytes) {
    const auto date_format = option_of(table_.values, "date_format");
    std::uint64_t seen = 0;
    const auto query = fields_.scan(share, {}, most_bytes);
    try {
      session_.connection.stream(query, [&](duckdb_data_chunk chunk, std::size_t rows) {
        narrow_spellings(chunk, rows, spellings, date_format);
        seen += rows;
        return true;
      });
    } catch (const Error&) {
      fields_.blame_row(share);
      throw;
    }
    return seen;
  }

  std::optional<Lesson> learn(Share share) {
    Lesson lesson{settled_.spellings};
    survey(share, lesson.spellings, CsvFields::all_bytes);
    return lesson.spellings != settled_.spellings ? std::optional(lesson) : std::nullopt;
  }

  /// Otherwise a file with no header would lose its first row, or one with a single column its first two.
  void require_header_unlike_rows(const std::vector<FieldReader>& all) {
    std::optional<std::string> example;
    bool some_name_stands_out = false;
    for (std::size_t i = 0; i < all.size(); ++i) {
      const Spellings kinds = settled_.spellings[i] & (bit_of(Spelling::text) - 1);
      if (kinds == 0 || allows(kinds, Spelling::nothing)) continue;
      if (spellings_of(all[i].column, kinds, all[i].date_format) == 0) {
        some_name_stands_out = true;
      } else {
        example = all[i].column;
      }
    }
    // In neither case does anything show that the row below a title is a header.
    const bool all_is_text =
        std::ranges::all_of(all, [](const FieldReader& each) { return each.type == "VARCHAR"; });
    if (example || all_is_text) fields_.refuse_titles(all_is_text);
    if (!example || some_name_stands_out || input_of(table_, settled_.format).options.contains("header"))
      return;
    fail(Fault::invalid,
         "the first row of the table {} looks like the others, with {} above such values; state header = "
         "false, or header = true if it names the columns",
         quote(table_.name), quote(*example));
  }

  CsvFields fields_;
};

}  // namespace

std::unique_ptr<Source> make_csv_source(const Source::Setup& setup) {
  return std::make_unique<CsvSource>(setup);
}

}  // namespace shoal::tables
