// The `csv` and `tsv` formats. They find rows, and leave the fields to whoever reads them.

#include <array>
#include <charconv>

#include "base/error.hpp"
#include "base/text.hpp"
#include "files/formats.hpp"
#include "files/quotes.hpp"
#include "files/text_lines.hpp"

namespace shoal::files {
namespace {

constexpr std::string_view usual_delimiters = ",;\t|";

struct DelimitedOptions {
  explicit DelimitedOptions(const Options& options) {
    allow_options(options, {"delimiter", "quote", "header", "skip"});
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
      } else if (name == "header") {
        require(value == "true" || value == "false", "true or false");
        header = value == "true";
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
  std::optional<std::uint32_t> skip;
  bool skips_titles = false;
};

/// Calls `visit(index)` for each byte that an even number of quotes precedes, until it returns false. That is
/// rough where a quote is data, and good enough for a guess.
template <class Visit>
void for_each_unquoted(std::string_view text, std::optional<char> quote, Visit visit) {
  bool inside = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == quote) {
      inside = !inside;
    } else if (!inside && !visit(i)) {
      return;
    }
  }
}

/// The usual delimiter that is most frequent in the first row that has any.
char likely_delimiter(std::string_view text, std::optional<char> quote) {
  std::array<std::size_t, usual_delimiters.size()> counts{};
  bool found = false;
  for_each_unquoted(text, quote, [&](std::size_t i) {
    if (const auto index = usual_delimiters.find(text[i]); index != std::string_view::npos) {
      ++counts.at(index);
      found = true;
    }
    return !found || text[i] != '\n';
  });
  return usual_delimiters[std::ranges::max_element(counts) - counts.begin()];
}

/// Classic Mac OS ended lines with CR alone, and some spreadsheets still can.
void refuse_lone_carriage_returns(std::string_view start, std::optional<char> quote) {
  for_each_unquoted(start, quote, [&](std::size_t i) {
    if (i > 0 && start[i - 1] == '\r' && start[i] != '\n' && start[i] != '\r') {
      throw BadData(i - 1, R"(rows end in CR alone, not LF or CRLF; convert them with `tr '\r' '\n'`)");
    }
    return start[i] != '\n';
  });
}

[[gnu::always_inline]] inline bool has_only_empty_fields(std::string_view row, Dialect dialect) {
  for (std::size_t at = 0;; ++at) {
    if (at + 2 <= row.size() && row[at] == dialect.quote && row[at + 1] == dialect.quote) at += 2;
    if (at == row.size()) return true;
    // A line of nothing but spaces looks empty to whoever typed it.
    if (row[at] != dialect.delimiter)
      return row[0] == ' ' && row.find_first_not_of(' ') == std::string_view::npos;
  }
}

/// Where each of a row's delimiters is.
std::vector<std::size_t> delimiters_of(std::string_view row, Dialect dialect) {
  std::vector<std::size_t> places;
  for_each_unquoted(row, dialect.quote, [&](std::size_t i) {
    if (row[i] == dialect.delimiter) places.push_back(i);
    return true;
  });
  return places;
}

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

/// A row of a file's start, without its line end.
struct EarlyRow {
  std::string_view text;
  std::size_t next = 0;  ///< The offset of what follows its line end.
};

constexpr const char* unclosed_quote_problem =
    R"(a quote in this row is not closed before the file's end or the limit of a record; if quotes are )"
    R"(just data, state quote = "")";

/// The first few rows from `offset` on that are not blank.
std::vector<EarlyRow> early_rows(std::string_view start, std::size_t offset, bool whole, Dialect dialect) {
  constexpr std::size_t enough = 12;
  std::string hidden(start);
  hidden.append(padding_bytes, '\0');
  const bool unclosed = hide_quoted_line_feeds({hidden.data(), start.size()}, dialect, offset);
  std::vector<EarlyRow> rows;
  while (offset < start.size() && rows.size() < enough) {
    const auto line_feed = hidden.find('\n', offset);
    if (line_feed == std::string::npos && (!whole || unclosed)) {
      if (whole && rows.empty()) throw BadData(offset, unclosed_quote_problem);
      break;
    }
    const auto end = std::min(line_feed, start.size());
    auto text = start.substr(offset, end - offset);
    if (text.ends_with('\r')) text.remove_suffix(1);
    offset = std::min(end + 1, start.size());
    if (!has_only_empty_fields(text, dialect)) rows.push_back({text, offset});
  }
  return rows;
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

/// Takes rows with only their first field for titles, if two rows with equally many fields come next.
std::size_t count_titles(std::span<const EarlyRow> rows, Dialect dialect) {
  const auto table = std::ranges::find_if(rows, [&](const EarlyRow& row) {
    const auto places = delimiters_of(row.text, dialect);
    return !places.empty() && !has_only_empty_fields(row.text.substr(places.front()), dialect);
  });
  if (table == rows.begin() || rows.end() - table < 2 ||
      delimiters_of(table[0].text, dialect).size() != delimiters_of(table[1].text, dialect).size()) {
    return 0;
  }
  return table - rows.begin();
}

[[noreturn]] void refuse_titles(std::string_view start, std::span<const EarlyRow> rows, std::size_t titles) {
  throw BadData(
      rows.front().text.data() - start.data(),
      fmt::format("the first row, {}, looks like a title above the header; state skip = {} to pass "
                  "over it, or skip = 0 if it is the header",
                  quote(rows.front().text), std::count(start.begin(), rows[titles].text.begin(), '\n')));
}

class Delimited final : public Format {
 public:
  Delimited(const Options& options, char delimiter, bool guess_delimiter) : options_(options) {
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
                                            : likely_delimiter(start.substr(offset), options_.quote);

    const auto rows = early_rows(start, offset, whole, dialect_);
    least_fields_ = least_fields_of(start, rows, dialect_);
    if (!options_.header) return Preamble{.bytes = offset, .delimiter = dialect_.delimiter};
    if (rows.empty()) return whole ? std::optional(Preamble{.bytes = start.size()}) : std::nullopt;
    const auto titles = options_.skip ? 0 : count_titles(rows, dialect_);
    if (titles != 0 && !options_.skips_titles) refuse_titles(start, rows, titles);
    least_fields_ = least_fields_of(start, std::span(rows).subspan(titles), dialect_);
    return Preamble{.bytes = rows[titles].next,
                    .header = std::string(rows[titles].text) + '\n',
                    .delimiter = dialect_.delimiter};
  }

  std::uint64_t find_record(File& file, const RecordSearch& search) override {
    const auto [known_row, begin, end] = search;
    const auto first_line = find_line(file, begin, end);
    auto line = first_line;
    while (line < end && quotes_.starts_inside(file, dialect_, known_row, line)) {
      if (line - first_line > max_record_bytes) throw BadData(first_line, unclosed_quote_problem);
      line = find_line(file, line + 1, end);
    }
    return line;
  }

  std::size_t decode(std::span<char> bytes, bool last, Sink& sink) override {
    refuse_nul({bytes.data(), bytes.size()});
    const bool unclosed = hide_quoted_line_feeds(bytes, dialect_);
    if (unclosed && (last || bytes.size() > max_record_bytes)) {
      const auto row = whole_line_bytes(bytes);
      if (last || row == 0) throw BadData(row, unclosed_quote_problem);
    }
    if (last) refuse_short_last_row(bytes);
    const auto used = decode_rows(bytes, last, sink, [dialect = dialect_](std::string_view row) {
      return has_only_empty_fields(row, dialect);
    });
    std::ranges::replace(bytes.subspan(used), hidden_line_feed, '\n');
    return used;
  }

 private:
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
  QuoteTracker quotes_;
};

}  // namespace

std::unique_ptr<Format> make_delimited(const Options& options, char delimiter, bool guess_delimiter) {
  return std::make_unique<Delimited>(options, delimiter, guess_delimiter);
}

}  // namespace shoal::files
