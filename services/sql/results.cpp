#include "sql/results.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/units.hpp"
#include "files/blank_rows.hpp"
#include "records/number_text.hpp"
#include "records/writer.hpp"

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

/// Calls `write(texts, row, out)` for each row, with room for twice its texts and `extra_bytes`.
template <class Write>
void write_rows(tables::Connection& connection, const std::string& sql, std::size_t extra_bytes, Sink& sink,
                Write write) {
  records::Writer writer(sink);
  connection.stream(sql, [&](duckdb_data_chunk chunk, std::size_t rows) {
    std::vector<tables::Texts> columns;
    while (columns.size() < DUCKDB(data_chunk_get_column_count)(chunk))
      columns.emplace_back(chunk, columns.size());
    for (std::size_t row = 0; row < rows; ++row) {
      std::size_t bytes = extra_bytes;
      for (const auto& texts : columns)
        bytes += texts.is_null(row) ? 0 : 2 * tables::text_of(texts[row]).size();
      writer.commit(write(columns, row, writer.reserve(bytes)));
    }
    return !sink.satisfied();
  });
  writer.flush();
}

/// Several times quicker than DuckDB's cast to text.
void write_integers(tables::Connection& connection, const std::string& sql, std::size_t count, char delimiter,
                    Sink& sink) {
  records::Writer writer(sink);
  const auto write = [&](duckdb_data_chunk chunk, std::size_t rows) {
    std::vector<tables::Values<std::int64_t>> columns;
    while (columns.size() < count) columns.emplace_back(chunk, columns.size());
    for (std::size_t row = 0; row < rows; ++row) {
      char* out = writer.reserve(count * (records::most_number_bytes + 1));
      char* const start = out;
      for (const auto& values : columns) {
        if (!values.is_null(row)) out = records::write_number(values[row], out);
        *out++ = delimiter;
      }
      out[-1] = '\n';
      writer.commit(files::spell_to_be_kept(start, out, delimiter));
    }
    return !sink.satisfied();
  };
  connection.stream(tables::select_all_as(sql, "BIGINT"), write);
  writer.flush();
}

void write_delimited(tables::Connection& connection, const std::string& sql, std::size_t count,
                     char delimiter, Sink& sink) {
  write_rows(connection, tables::select_all_as(sql, "VARCHAR"), 3 * count, sink,
             [&](const std::vector<tables::Texts>& columns, std::size_t row, char* out) {
               char* const start = out;
               for (const auto& texts : columns) {
                 if (!texts.is_null(row)) out = write_field(tables::text_of(texts[row]), delimiter, out);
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

void write_json_lines(tables::Connection& connection, const std::string& sql, const tables::Schema& columns,
                      Sink& sink) {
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
  auto keys = connection.ask("SELECT " + tables::listed(names))[0];
  std::size_t extra_bytes = 2;
  for (auto& key : keys) {
    key = fmt::format("{}{}:", &key == keys.data() ? '{' : ',', key);
    extra_bytes += key.size() + 4;
  }
  write_rows(connection, tables::select_from(sql, columns.size(), tables::listed(values)), extra_bytes, sink,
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
  if (format == Result::jsonl) return write_json_lines(session.connection, sql, columns, sink);
  const auto is_integer = [](const auto& column) {
    return column.type == "BIGINT" || column.type == "INTEGER";
  };
  const auto write = std::ranges::all_of(columns, is_integer) ? write_integers : write_delimited;
  write(session.connection, sql, columns.size(), delimiter_of(format), sink);
}

}  // namespace shoal::sql
