#include "tables/field_splitter.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "records/cursor.hpp"
#include "records/scan.hpp"
#include "tables/text_files.hpp"

namespace shoal::tables {

void FieldSplitter::start(std::string_view rows, files::Dialect dialect, std::size_t fields) {
  const auto holds = [rows](char byte) { return rows.find(byte) != std::string_view::npos; };
  rows_ = rows;
  dialect_ = dialect;
  fields_ = fields;
  next_ = 0;
  unescaped_bytes_ = 0;
  has_quotes_ = dialect.quote && holds(*dialect.quote);
  hides_line_feeds_ = has_quotes_ && holds(hidden_line_feed);

  marks_.assign(rows.size() / 64 + 1, 0);
  const auto mark_bytes = records::scanner().mark_bytes;
  for (const char stop : {dialect.delimiter, '\n', '\r'}) {
    if (!holds(stop)) continue;
    records::Marks found;
    for (std::size_t at = 0; at < rows.size(); at += records::window_bytes) {
      const auto words = mark_bytes(rows.substr(at, records::window_bytes), stop, found);
      for (std::size_t i = 0; i < words; ++i) marks_[at / 64 + i] |= found[i];
    }
  }
}

FieldSplitter::Field FieldSplitter::unquote(std::size_t start, std::size_t stop, bool is_wanted) {
  const char quote = *dialect_.quote;
  // Some write a space after each delimiter.
  const std::size_t open = start < stop && rows_[start] == ' ' ? start + 1 : start;
  if (rows_[open] != quote) return {rows_.substr(start, stop - start), stop};

  const auto refuse = [&] {
    const auto row = row_at(start);
    throw BadRow{
        row,
        fmt::format(R"(a quote in the row {} is out of place; if quotes are just data, state quote = "")",
                    shoal::quote(row))};
  };
  bool doubled = false;
  std::size_t close = rows_.find(quote, open + 1);
  for (; close != std::string_view::npos && rows_[close + 1] == quote; doubled = true)
    close = rows_.find(quote, close + 2);
  const auto text = rows_.substr(open + 1, close - open - 1);
  // After a space the reader took the quote for data, so the row may end before it is closed.
  if (close == std::string_view::npos || (open != start && text.find('\n') != std::string_view::npos))
    refuse();
  std::size_t end = close + 1;
  for (; rows_[end] != dialect_.delimiter && rows_[end] != '\n'; ++end) {
    if (rows_[end] != ' ') refuse();
  }
  if (!is_wanted || (!doubled && !hides_line_feeds_)) return {text, end};

  unescaped_.reserve(rows_.size());
  char* const first = unescaped_.data() + unescaped_bytes_;
  char* out = first;
  for (std::size_t i = 0; i < text.size(); i += text[i] == quote ? 2 : 1)
    *out++ = text[i] == hidden_line_feed ? '\n' : text[i];
  unescaped_bytes_ += out - first;
  return {{first, out}, end};
}

std::string FieldSplitter::row_at(std::size_t offset) const {
  const auto start = records::whole_record_bytes(rows_.substr(0, offset), {});
  return std::string(rows_.substr(start, rows_.find('\n', offset) - start));
}

void FieldSplitter::refuse_shape(std::size_t stop) const {
  const auto row = row_at(stop);
  if (rows_[stop] == '\r') throw BadRow{row, "a field holds a carriage return outside quotes; remove it"};
  auto fields = split_fields(row, dialect_.delimiter, dialect_.quote);
  while (fields.size() > fields_ && fields.back().empty()) fields.pop_back();
  throw BadRow{
      row,
      fmt::format(
          R"(the row {} has {} fields, and the table {}; mend it, or state "delimiter", "quote" or "skip")",
          quote(row), fields.size(), fields_)};
}

}  // namespace shoal::tables
