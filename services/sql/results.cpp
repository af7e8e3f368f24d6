#include "sql/results.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/units.hpp"
#include "files/blank_rows.hpp"
#include "records/number_text.hpp"
#include "records/writer.hpp"
#include "sql/line_sorter.hpp"

namespace shoal::sql {
namespace {

using Result = job::Query::Result;

char delimiter_of(Result format) { return format == Result::tsv ? '\t' : ','; }

/// GCC 12's ranges::copy would go byte by byte.
char* append(std::string_view text, char* out) { return out + text.copy(out, text.size()); }

bool needs_quotes(std::string_view text, char delimiter) {
  using records::Bytes16;
  const auto is_special = [mark = static_cast<std::uint8_t>(delimiter)](auto bytes) {
    return bytes == mark || bytes == '"' || bytes == '\n' || bytes == '\r' || bytes == 0;
  };
  if (text.size() < sizeof(Bytes16))
    return text.empty() || std::ranges::any_of(text, [&](std::uint8_t byte) { return is_special(byte); });
  // DuckDB's texts are not padded, so the last step overlaps the one before.
  auto found = is_special(records::load<Bytes16>(&text[text.size() - sizeof(Bytes16)]));
  for (std::size_t at = 0; at + sizeof(Bytes16) < text.size(); at += sizeof(Bytes16))
    found |= is_special(records::load<Bytes16>(&text[at]));
  return records::first_lane(found) < sizeof(Bytes16);
}

/// Runs a query, and makes a line of each of its rows.
struct LineWriter {
  tables::Connection& connection;
  const std::string& sql;
  std::size_t count;  ///< Of its columns.
  bool has_key;       ///< One more column follows those, which goes in front of the line as its sort key.
  Sink& sink;

  /// A query for expressions on the columns `c0, c1, …`.
  [[nodiscard]] std::string select(const std::string& list) const {
    return has_key ? tables::select_from(sql, count + 1, fmt::format("{}, c{}", list, count))
                   : tables::select_from(sql, count, list);
  }

  [[nodiscard]] std::string select_all_as(std::string_view type) const {
    if (has_key) return select(fmt::format("COLUMNS(* EXCLUDE (c{}))::{}", count, type));
    // The line feed ends any comment.
    return fmt::format("SELECT COLUMNS(*)::{} FROM ({}\n)", type, sql);
  }

  /// Calls `write(columns, row, out)` for each row of such a query, with room for `extra_bytes` and twice its
  /// texts.
  template <class Value, class Write>
  void write_each(const std::string& query, std::size_t extra_bytes, Write write) const {
    records::Writer writer(sink);
    connection.stream(query, [&](duckdb_data_chunk chunk, std::size_t rows) {
      std::vector<tables::Values<Value>> columns;
      while (columns.size() < count) columns.emplace_back(chunk, columns.size());
      const auto keys = has_key ? std::optional(tables::Texts(chunk, count)) : std::nullopt;
      for (std::size_t row = 0; row < rows; ++row) {
        const auto key = keys ? tables::text_of((*keys)[row]) : "";
        std::size_t bytes = extra_bytes + 2 * key.size() + 1;
        if constexpr (std::is_same_v<Value, duckdb_string_t>) {
          for (const auto& texts : columns)
            bytes += texts.is_null(row) ? 0 : 2 * tables::text_of(texts[row]).size();
        }
        char* const out = writer.reserve(bytes);
        writer.commit(write(columns, row, keys ? write_sort_key(key, out) : out));
      }
      return !sink.satisfied();
    });
    writer.flush();
  }
};

/// Integers are written several times as quickly as DuckDB casts them to text.
template <class Value>
void write_delimited(const LineWriter& lines, char delimiter) {
  constexpr bool is_text = std::is_same_v<Value, duckdb_string_t>;
  lines.write_each<Value>(lines.select_all_as(is_text ? "VARCHAR" : "BIGINT"),
                          lines.count * (is_text ? 3 : records::most_number_bytes + 1),
                          [&](const std::vector<tables::Values<Value>>& columns, std::size_t row, char* out) {
                            char* const start = out;
                            for (const auto& values : columns) {
                              if (!values.is_null(row)) {
                                if constexpr (is_text)
                                  out = write_field(tables::text_of(values[row]), delimiter, out);
                                if constexpr (!is_text) out = records::write_number(values[row], out);
                              }
                              *out++ = delimiter;
                            }
                            out[-1] = '\n';
                            return files::spell_to_be_kept(start, out, delimiter);
                          });
}

/// JSON has no NaN and no infinity, which DuckDB spells as bare words. They become texts. `out` has room for
/// twice the value.
char* write_finite_json(std::string_view json, char* out) {
  bool in_text = false;
  for (std::size_t i = 0; i < json.size(); ++i) {
    const bool is_negative = json[i] == '-';
    const auto word = json.substr(is_negative ? i + 1 : i, 3);
    const auto is = [&](std::string_view lower) {
      return !in_text && std::ranges::equal(word, lower, {}, [](char byte) { return byte | ' '; });
    };
    if (is("nan") || is("inf")) {
      const std::string_view text = is("nan") ? R"("nan")" : is_negative ? R"("-inf")" : R"("inf")";
      out = append(text, out);
      i = std::min(json.find_first_of(",]}", i), json.size()) - 1;
      continue;
    }
    *out++ = json[i];
    if (json[i] == '"') in_text = !in_text;
    if (json[i] == '\\') *out++ = json[++i];
  }
  return out;
}

void write_json_lines(const LineWriter& lines, const tables::Schema& columns) {
  std::vector<std::string> values;
  std::vector<std::string> names;
  std::vector<bool> may_be_infinite;
  for (const auto& [name, type] : columns) {
    const auto column = fmt::format("c{}", values.size());
    // A text of JSON may have line feeds.
    values.push_back(fmt::format("{}({})::VARCHAR",
                                 tables::is_number_type(type) ? ""
                                 : type == "JSON"             ? "json"
                                                              : "to_json",
                                 column));
    static const RE2 floating("DOUBLE|FLOAT|JSON|VARIANT");
    may_be_infinite.push_back(RE2::PartialMatch(type, floating));
    names.push_back(fmt::format("to_json({})::VARCHAR", tables::sql_text(name)));
  }
  auto keys = lines.connection.ask("SELECT " + tables::listed(names))[0];
  std::size_t extra_bytes = 2;
  for (auto& key : keys) {
    key = fmt::format("{}{}:", &key == keys.data() ? '{' : ',', key);
    extra_bytes += key.size() + 4;
  }
  lines.write_each<duckdb_string_t>(
      lines.select(tables::listed(values)), extra_bytes,
      [&](const std::vector<tables::Texts>& texts, std::size_t row, char* out) {
        for (std::size_t i = 0; i < keys.size(); ++i) {
          out = append(keys[i], out);
          const auto value = texts[i].is_null(row) ? "null" : tables::text_of(texts[i][row]);
          out = may_be_infinite[i] ? write_finite_json(value, out) : append(value, out);
        }
        return append("}\n", out);
      });
}

/// DuckDB would round a HUGEINT to a DOUBLE, and an INTERVAL to milliseconds.
std::string fit_for_parquet(const std::string& column, const std::string& type) {
  if (type == "INTERVAL") {
    return fmt::format(
        "if(microsecond({0}) % 1000 <> 0, error('Parquet keeps no microseconds of an INTERVAL; cast it'), "
        "{0})",
        column);
  }
  static const RE2 huge(R"(\bU?HUGEINT($|[,)\[]))");
  std::string fitting = type;
  return RE2::GlobalReplace(&fitting, huge, R"(DECIMAL(38,0)\1)") == 0 ? column : column + "::" + fitting;
}

void write_parquet(tables::Session& session, const std::string& sql, const tables::Schema& columns,
                   Sink& sink) {
  std::vector<std::string> values;
  for (const auto& [name, type] : columns) {
    values.push_back(fmt::format("{} AS {}", fit_for_parquet(fmt::format("c{}", values.size()), type),
                                 tables::sql_name(name)));
  }
  const int scratch = session.add_scratch();
  session.connection.run(fmt::format("COPY ({}) TO '{}' (FORMAT parquet, USE_TMP_FILE false)",
                                     tables::select_from(sql, columns.size(), tables::listed(values)),
                                     path_of(scratch)));
  records::Buffer buffer(mib);
  std::uint64_t offset = 0;
  while (const auto count =
             read_at(scratch, {buffer.data(), buffer.size()}, offset, "cannot read a spilled result")) {
    sink.put_bytes({buffer.data(), count});
    offset += count;
  }
  sink.end_bytes();
}

void write_lines(const LineWriter& lines, const tables::Schema& columns, Result format) {
  if (format == Result::jsonl) return write_json_lines(lines, columns);
  const auto is_integer = [](const auto& column) {
    return column.type == "BIGINT" || column.type == "INTEGER";
  };
  std::ranges::all_of(columns, is_integer) ? write_delimited<std::int64_t>(lines, delimiter_of(format))
                                           : write_delimited<duckdb_string_t>(lines, delimiter_of(format));
}

}  // namespace

char* write_field(std::string_view text, char delimiter, char* out) {
  if (!needs_quotes(text, delimiter)) return append(text, out);
  *out++ = '"';
  for (const char byte : text) {
    if (byte == '\0')
      fail(Fault::failed,
           "the result has a NUL character, which CSV cannot hold; write JSON Lines or Parquet");
    if (byte == '"') *out++ = '"';
    *out++ = byte == '\n' ? hidden_line_feed : byte;
  }
  *out++ = '"';
  return out;
}

files::Rows rows_of_result(const tables::Schema& columns, Result format) {
  if (format != Result::csv && format != Result::tsv) return {};
  std::string header;
  for (const auto& column : columns) {
    std::string field(2 * column.name.size() + 2, '\0');
    header.append(field.data(), write_field(column.name, delimiter_of(format), field.data())) +=
        delimiter_of(format);
  }
  header.back() = '\n';
  return {header, true};
}

void write_result(tables::Session& session, const std::string& sql, const tables::Schema& columns,
                  Result format, Sink& sink) {
  if (format == Result::parquet) return write_parquet(session, sql, columns, sink);
  write_lines({session.connection, sql, columns.size(), false, sink}, columns, format);
}

void write_sorted_result(tables::Session& session, const std::string& keyed_sql,
                         const tables::Schema& columns, Result format, std::uint64_t memory_bytes,
                         Sink& sink) {
  LineSorter sorter(session.surroundings, memory_bytes, sink);
  write_lines({session.connection, keyed_sql, columns.size(), true, sorter.input()}, columns, format);
  sorter.drain();
}

}  // namespace shoal::sql
