// The `csv` and `tsv` formats. They find rows, and leave the fields to whoever reads them.

#include <array>
#include <charconv>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "files/blank_rows.hpp"
#include "files/formats.hpp"
#include "files/table_top.hpp"
#include "files/text_lines.hpp"

namespace shoal::files {
namespace {

/// Which blank rows are rows. Only a query's tables have any, since there they are NULLs.
enum class NullRows {
  none,
  inner,  ///< In a file of one column, the empty lines that another row follows.
  all,    ///< Those that have the header's fields, as a stage prints them.
};

struct DelimitedOptions {
  explicit DelimitedOptions(const Options& options) {
    allow_options(options, {"delimiter", "quote", "header", "skip", "long_rows", "null_rows"});
    for (const auto& [name, value] : options) {
      const auto require = [&](bool holds, std::string_view wanted) {
        if (!holds)
          fail(Fault::invalid, "{} must be {}, not {}", shoal::quote(name), wanted, shoal::quote(value));
      };
      const bool is_character = value.size() == 1 && value != "\n" && value != "\r";
      if (name == "delimiter") {
        require(is_character, "one ASCII character");
        delimiter = value[0];
      } else if (name == "quote") {
        require(is_character || value.empty(), R"(one ASCII character, or "" for none)");
        quote = is_character ? std::optional(value[0]) : std::nullopt;
      } else if (name == "header" || name == "long_rows") {
        require(value == "true" || value == "false", "true or false");
        (name == "header" ? header : long_rows) = value == "true";
      } else if (name == "null_rows") {
        require(value == "inner" || value == "all", R"("inner" or "all")");
        null_rows = value == "all" ? NullRows::all : NullRows::inner;
      } else if (value == "titles") {
        skips_titles = true;
      } else {
        const char* end = value.data() + value.size();
        const auto parsed = std::from_chars(value.data(), end, skip.emplace());
        require(parsed.ec == std::errc{} && parsed.ptr == end, R"(a number of lines, or "titles")");
      }
    }
  }

  std::optional<char> delimiter;
  std::optional<char> quote = '"';
  bool header = true;
  bool long_rows = false;
  std::optional<std::uint32_t> skip;
  bool skips_titles = false;
  NullRows null_rows = NullRows::none;
};

std::size_t count_fields(std::string_view row, Dialect dialect) {
  std::size_t fields = 1;
  bool inside = false;
  bool could_open = true;
  for (const char byte : row) {
    const bool toggles = byte == dialect.quote && (inside || could_open);
    const bool parts = !inside && byte == dialect.delimiter;
    inside = inside != toggles;
    could_open = toggles || parts;
    fields += parts ? 1 : 0;
  }
  return fields;
}

/// Among the rows that have a line end; 0 if none has.
std::size_t least_fields_of(std::string_view start, std::span<const EarlyRow> rows, Dialect dialect) {
  std::size_t least = 0;
  for (const EarlyRow& row : rows) {
    if (start[row.next - 1] != '\n') break;
    const auto fields = count_fields(row.text, dialect);
    least = least == 0 ? fields : std::min(least, fields);
  }
  return least;
}

/// At least those. It takes in all that sort before digits and signs, since few ranges are quick to look for.
records::ByteSet starts_of_blank_rows(Dialect dialect) {
  records::ByteSet starts{{.low = 0, .span = ','}};
  for (const char byte : {dialect.delimiter, dialect.quote.value_or(',')}) {
    if (static_cast<std::uint8_t>(byte) > ',') starts.push_back({.low = static_cast<std::uint8_t>(byte)});
  }
  return starts;
}

/// Whether the line before the one at `line` is empty. A row starts at `known_row`, which is not later.
bool follows_empty_line(const File& file, std::uint64_t known_row, std::uint64_t line) {
  std::array<char, 3> bytes{'\n', '\n', '\n'};
  const auto count = std::min<std::uint64_t>(bytes.size(), line - known_row);
  if (count == 0) return false;
  file.read(std::span(bytes).last(count), line - count);
  const std::string_view before(bytes.data(), bytes.size());
  return before.ends_with("\n\n") || before == "\n\r\n";
}

/// How many bytes precede the empty lines at the end, if there are any.
std::size_t bytes_before_empty_lines(std::span<const char> bytes) {
  const std::string_view text(bytes.data(), bytes.size());
  const auto last_value = text.find_last_not_of("\r\n");
  if (last_value == std::string_view::npos) return 0;
  return std::min(text.find('\n', last_value), text.size() - 1) + 1;
}

/// The line feeds in quotes are hidden, and the last row may be unfinished.
void refuse_long_multiline_rows(std::string_view rows) {
  for (std::size_t start = 0; start + usual_multiline_row_bytes < rows.size();) {
    const auto row = rows.substr(start, rows.find('\n', start) - start);
    if (row.size() > usual_multiline_row_bytes && row.find(hidden_line_feed) != std::string_view::npos) {
      throw BadData(start, fmt::format("a quote makes this row run over several lines and more than {}; if "
                                       "it is that long, state long_rows = true; "
                                       R"(if quotes are just data, state quote = "")",
                                       format_size(usual_multiline_row_bytes)));
    }
    start += row.size() + 1;
  }
}

class Delimited final : public Format {
 public:
  Delimited(const Options& options, char delimiter, bool guess_delimiter)
      : options_(options), quotes_(options_.long_rows ? max_record_bytes : usual_multiline_row_bytes) {
    if (!guess_delimiter && !options_.delimiter) options_.delimiter = delimiter;
    if (options_.quote == options_.delimiter.value_or(delimiter)) {
      fail(Fault::invalid, "the delimiter and the quote must differ");
    }
  }

  std::optional<Preamble> open(std::string_view start, bool whole) override {
    auto offset = check_encoding(start);
    refuse_nul(start);
    refuse_lone_carriage_returns(start, options_.quote);
    for (auto left = options_.skip.value_or(0); left > 0; --left) {
      offset = start.find('\n', offset) + 1;
      if (offset == 0 && whole) throw BadData(start.size(), R"(the file ends within the lines to "skip")");
      if (offset == 0) return std::nullopt;
    }
    const auto announced = take_announced_delimiter(start, offset);
    dialect_.quote = options_.quote;
    dialect_.delimiter = options_.delimiter ? *options_.delimiter
                         : announced        ? *announced
                                            : likely_delimiter(start, offset, whole, options_.quote);

    blank_starts_ = starts_of_blank_rows(dialect_);

    const auto rows = early_rows(start, offset, whole, dialect_);
    least_fields_ = least_fields_of(start, rows, dialect_);
    one_column_ = !rows.empty() && count_fields(rows[0].text, dialect_) == 1;
    if (!options_.header) return Preamble{.bytes = offset, .delimiter = dialect_.delimiter};
    if (rows.empty()) return whole ? std::optional(Preamble{.bytes = start.size()}) : std::nullopt;
    const auto titles = options_.skip ? 0 : find_header(start, rows, dialect_, options_.skips_titles);
    one_column_ = count_fields(rows[titles].text, dialect_) == 1;
    least_fields_ = least_fields_of(start, std::span(rows).subspan(titles), dialect_);
    return Preamble{.bytes = rows[titles].next,
                    .header = std::string(rows[titles].text) + '\n',
                    .delimiter = dialect_.delimiter};
  }

  std::uint64_t find_record(File& file, const RecordSearch& search) override {
    const auto [known_row, begin, end] = search;
    const auto first_line = find_line(file, begin, end);
    auto line = first_line;
    while (line < end && (quotes_.starts_inside(file, dialect_, known_row, line) ||
                          (joins_empty_lines() && follows_empty_line(file, known_row, line)))) {
      if (line - first_line > max_record_bytes) throw BadData(first_line, unclosed_quote_problem);
      line = find_line(file, line + 1, end);
    }
    return line;
  }

  std::size_t decode(std::span<char> bytes, bool last, Sink& sink) override {
    refuse_nul({bytes.data(), bytes.size()});
    const bool unclosed = hide_quoted_line_feeds(bytes, dialect_);
    if (!options_.long_rows) refuse_long_multiline_rows({bytes.data(), bytes.size()});
    if (unclosed && (last || bytes.size() > max_record_bytes)) {
      const auto row = whole_line_bytes(bytes);
      if (last || row == 0) throw BadData(row, unclosed_quote_problem);
    }
    if (last) refuse_short_last_row(bytes);
    const auto rows = joins_empty_lines() ? bytes.first(bytes_before_empty_lines(bytes)) : bytes;
    const auto is_dropped = [this, dialect = dialect_](std::string_view row) {
      return is_blank_row(row, dialect) && !is_null_row(row);
    };
    const auto decoded = decode_rows(rows, last, sink, is_dropped, tidy_bytes({rows.data(), rows.size()}));
    const auto used = last ? bytes.size() : decoded;
    std::ranges::replace(bytes.subspan(used), hidden_line_feed, '\n');
    return used;
  }

 private:
  /// How far the rows go before one that could be blank or hold a CR. Most files have none.
  [[nodiscard]] std::size_t tidy_bytes(std::string_view rows) const {
    rows = rows.substr(0, rows.find('\r'));
    return whole_line_bytes(rows.substr(0, records::scanner().find_line_start(rows, blank_starts_)));
  }

  /// Empty lines then go with the row below them, so that a share ends with some only where the file does.
  [[nodiscard]] bool joins_empty_lines() const {
    return one_column_ && options_.null_rows == NullRows::inner;
  }

  [[nodiscard]] bool is_null_row(std::string_view blank) const {
    if (options_.null_rows != NullRows::all) return joins_empty_lines() && blank.empty();
    return one_column_ == (blank.find(dialect_.delimiter) == std::string_view::npos);
  }

  /// A row that lacks both its line end and some fields was cut off.
  void refuse_short_last_row(std::span<const char> bytes) const {
    const auto start = whole_line_bytes(bytes);
    std::string_view row(bytes.data() + start, bytes.size() - start);
    if (row.ends_with('\r') || has_only_empty_fields(row, dialect_)) return;
    if (const auto fields = count_fields(row, dialect_); fields < least_fields_) {
      throw BadData(start,
                    fmt::format("the last row is cut short, with {} of {} fields and no line end; if it "
                                "is whole, end it with a line feed",
                                fields, least_fields_));
    }
  }

  /// Excel reads, and some programs write, a first line such as `sep=;`.
  static std::optional<char> take_announced_delimiter(std::string_view start, std::size_t& offset) {
    auto line = start.substr(offset, start.find('\n', offset) + 1 - offset);
    const auto size = line.size();
    if (!line.starts_with("sep=") || !line.ends_with('\n')) return std::nullopt;
    line.remove_suffix(line.ends_with("\r\n") ? 2 : 1);
    if (line.size() != 5) return std::nullopt;
    offset += size;
    return line.back();
  }

  DelimitedOptions options_;
  Dialect dialect_;               ///< Of the open file.
  std::size_t least_fields_ = 0;  ///< Among its first rows.
  records::ByteSet blank_starts_;
  bool one_column_ = false;
  QuoteTracker quotes_;
};

}  // namespace

std::unique_ptr<Format> make_delimited(const Options& options, char delimiter, bool guess_delimiter) {
  return std::make_unique<Delimited>(options, delimiter, guess_delimiter);
}

}  // namespace shoal::files
