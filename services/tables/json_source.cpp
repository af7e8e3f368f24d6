// JSON Lines. DuckDB would drop a key or round a number that its sample had not shown, so the columns are
// settled on the whole table. It finds the keys and the nested types, and plain values are read as in CSV.

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "tables/column_types.hpp"
#include "tables/long_numbers.hpp"

namespace shoal::tables {
namespace {

/// Why a line's keys cannot name columns; or empty.
std::string problem_with_keys(std::string_view row) {
  using Json = nlohmann::json;
  std::set<std::string> keys;
  std::string problem;
  const auto look = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth != 1 || event != Json::parse_event_t::key) return true;
    const auto key = parsed.get<std::string>();
    if (key.empty()) problem = R"(the key "" cannot name a column; rename it)";
    if (!keys.insert(key).second) problem = fmt::format("the key {} stands twice; remove one", quote(key));
    return true;
  };
  return Json::parse(row, look, /*allow_exceptions=*/false).is_object() ? problem : "";
}

class JsonSource final : public Source {
 public:
  explicit JsonSource(const Setup& setup) : Source(setup), files_(setup) {}

  void settle(const Lesson& /*learnt*/) override {
    copy({});
    const auto all = read_copy(
        "sample_size = -1, maximum_sample_files = -1, field_appearance_threshold = 0, "
        "map_inference_threshold = -1");
    if (rows_ == 0)
      fail(Fault::invalid, "the table {} has no rows, so its columns are unknown", quote(table_.name));
    try {
      settled_.columns = session_.connection.describe(all);
    } catch (const Error& error) {
      diagnose(error, {});
      throw;
    }
    refuse_keys_alike();
    refuse_rounding();
    for (const Column& column : settled_.columns) settled_.spellings.push_back(spellings_to_try(column.type));
    try {
      session_.connection.stream(read_copy(columns_option(true)),
                                 [&](duckdb_data_chunk chunk, std::size_t rows) {
                                   return narrow_spellings(chunk, rows, settled_.spellings, {}), true;
                                 });
    } catch (const Error& error) {
      diagnose(error, {});
      throw;
    }
    for (std::size_t i = 0; const FieldReader& reader : readers()) {
      if (is_read_as_text(i)) settled_.columns[i].type = reader.type;
      ++i;
    }
    settled_.rows = static_cast<double>(rows_);
  }

  std::string scan(Share share) override {
    copy(share);
    std::vector<std::string> values;
    for (auto& reader : readers()) {
      const auto name = sql_name(reader.column);
      const auto field = "r." + name;
      values.push_back(fmt::format(
          "{} AS {}",
          is_read_as_text(values.size()) ? field_readers().expression(std::move(reader), field) : field,
          name));
    }
    return fmt::format("SELECT {} FROM ({}) AS r", listed(values), read_copy(columns_option(false)));
  }

  std::optional<Lesson> diagnose(const Error& error, Share share) override {
    if (const auto misfit = field_readers().misfit(); misfit && misfit->reader.table == table_.name) {
      const auto has_it = [&](const TextFile&, std::string_view row) {
        return row.find(misfit->reader.column) != std::string_view::npos &&
               row.find(misfit->field) != std::string_view::npos;
      };
      fail(Fault::invalid, "{}: {} under the key {} {}", files_.locate(share, has_it), quote(misfit->field),
           quote(misfit->reader.column), misfit->reader.problem);
    }
    std::string message = without_query_text(error).what();
    // A user cannot follow this advice.
    message.resize(std::min(message.size(), message.rfind(". Try auto-detecting")));
    const auto named = message.find('"' + path_ + '"');
    const bool has_other_values = message.find("non-record JSON") != std::string::npos;
    if (path_.empty() || (named == std::string::npos && !has_other_values)) return {};
    files_.require_utf8(share);
    std::string problem;
    const auto place = files_.locate(share, [&](const TextFile&, std::string_view row) {
      return !(problem = problem_with_keys(row)).empty();
    });
    if (!problem.empty()) fail(Fault::invalid, "{}: {}", place, problem);
    // Its line numbers are not those of the user's file, and not always right.
    bool has_bad_row = false;
    const auto is_bad = [&](const TextFile&, std::string_view row) {
      const auto value = trimmed(row);
      const bool is_object = value.starts_with('{') && value.ends_with('}') && row != first_invalid_;
      return has_bad_row = !is_object && value != "null";
    };
    const auto invalid = session_.connection.ask(fmt::format(
        "SELECT line FROM read_csv({}, auto_detect = false, header = false, delim = chr(1), quote = '', "
        "columns = {{'line': 'VARCHAR'}}) WHERE NOT json_valid(line) LIMIT 1",
        sql_text(path_)));
    if (!invalid.empty()) first_invalid_ = invalid[0][0];
    const auto bad_place = files_.locate(share, is_bad);
    if (has_other_values && !has_bad_row)
      fail(Fault::invalid, "the table {} has no keys, so its columns are unknown", quote(table_.name));
    fail(Fault::invalid, "{}: each line must be a JSON object that fits the columns; {}", bad_place,
         has_other_values ? "this one is another kind of value"
                          : message.substr(std::min(message.find(": ", named), message.size() - 2) + 2));
  }

 private:
  /// A text that only looks like a number stays text. 0 for a type that DuckDB reads as it stands.
  static Spellings spellings_to_try(const std::string& type) {
    using enum Spelling;
    if (type == "DOUBLE")
      return bit_of(integer) | bit_of(huge_integer) | bit_of(real_dot) | bit_of(decimal_dot) | bit_of(text);
    if (type == "DATE" || type.starts_with("TIME"))
      return type.ends_with(']') ? 0
                                 : bit_of(iso_date) | bit_of(timestamp) | bit_of(zoned_timestamp) |
                                       bit_of(time) | bit_of(text);
    return type == "JSON" || type == "VARCHAR" || type == "UUID" ? bit_of(text) : 0;
  }

  [[nodiscard]] bool is_read_as_text(std::size_t column) const {
    const auto is_its = [&](const auto& stated) {
      return stated.first == "*" || folded(stated.first) == folded(settled_.columns[column].name);
    };
    return settled_.spellings[column] != 0 || std::ranges::any_of(table_.types, is_its);
  }

  [[nodiscard]] std::vector<FieldReader> readers() const {
    auto spellings = settled_.spellings;
    for (Spellings& each : spellings) each |= bit_of(Spelling::text);
    return choose_readers(session_.connection, table_, ',', settled_.columns, spellings);
  }

  [[nodiscard]] std::string columns_option(bool all_as_text) const {
    std::vector<std::string> columns;
    for (const auto& [name, type] : settled_.columns)
      columns.push_back(sql_text(name) + ": " +
                        sql_text(all_as_text || is_read_as_text(columns.size()) ? "VARCHAR" : type));
    return fmt::format("columns = {{{}}}", listed(columns));
  }

  void refuse_rounding() {
    const auto stated = stated_types(session_.connection, table_, settled_.columns);
    refuse_rounded_numbers(session_.connection, files_, settled_.columns, stated, [&](const Column& column) {
      return read_copy(fmt::format("columns = {{{}: 'JSON'}}", sql_text(column.name)));
    });
  }

  /// DuckDB renames the second of two such keys, and then finds no value under the new name.
  void refuse_keys_alike() const {
    if (std::ranges::none_of(settled_.columns,
                             [](const Column& column) { return column.name.ends_with("_1"); }))
      return;
    const auto alike =
        session_.connection.ask(fmt::format("SELECT min(k), max(k) FROM (SELECT unnest(json_keys(json)) AS k "
                                            "FROM read_ndjson_objects({}, maximum_object_size = {})) "
                                            "GROUP BY lower(k) HAVING min(k) <> max(k) LIMIT 1",
                                            sql_text(path_), longest_));
    if (alike.empty()) return;
    fail(Fault::invalid, "the table {} has the keys {} and {}, which SQL cannot tell apart; rename one",
         quote(table_.name), quote(alike[0][0]), quote(alike[0][1]));
  }

  void copy(Share share) {
    const int scratch = session_.add_scratch();
    path_ = path_of(scratch);
    rows_ = 0;
    RowBlocks sink([&](std::string_view rows) {
      rows_ += std::ranges::count(rows, '\n');
      longest_ = std::max(longest_, rows.size());
      write_all(scratch, rows, "cannot spill a table");
      return true;
    });
    files_.for_each(share, [&](TextFile& file) { return file.feed(sink), true; });
  }

  [[nodiscard]] std::string read_copy(const std::string& options) const {
    return fmt::format(
        "SELECT * FROM read_json({}, format = 'newline_delimited', records = 'true', dateformat = 'iso', "
        "timestampformat = 'iso', maximum_object_size = {}, {})",
        sql_text(path_), longest_, options);
  }

  TextFiles files_;
  std::string path_;
  std::uint64_t rows_ = 0;
  std::size_t longest_ = mib;
  std::string first_invalid_;
};

}  // namespace

std::unique_ptr<Source> make_json_source(const Source::Setup& setup) {
  return std::make_unique<JsonSource>(setup);
}

}  // namespace shoal::tables
