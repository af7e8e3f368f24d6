#include "files/table_top.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "files/blank_rows.hpp"

namespace shoal::files {
namespace {

constexpr std::string_view usual_delimiters = ",;\t|";
constexpr std::size_t enough_rows = 12;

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

/// Where each of a row's delimiters is.
std::vector<std::size_t> delimiters_of(std::string_view row, Dialect dialect) {
  std::vector<std::size_t> places;
  for_each_unquoted(row, dialect.quote, [&](std::size_t i) {
    if (row[i] == dialect.delimiter) places.push_back(i);
    return true;
  });
  return places;
}

/// As in `Exported by Ann, 3 May`: it has a comma or a semicolon, and a space follows each usual delimiter.
bool reads_as_prose(std::string_view row, std::optional<char> quote) {
  bool is_prose = false;
  for_each_unquoted(row, quote, [&](std::size_t i) {
    if (usual_delimiters.find(row[i]) == std::string_view::npos) return true;
    return is_prose = row.substr(i, 2) == ", " || row.substr(i, 2) == "; ";
  });
  return is_prose;
}

/// The first rows, from the first that has a usual delimiter, as far as they can be told before that is
/// known.
std::vector<std::string_view> rough_rows(std::string_view text, bool whole, std::optional<char> quote) {
  std::vector<std::string_view> rows;
  std::size_t begin = 0;
  bool has_delimiter = false;
  const auto end_row = [&](std::size_t end) {
    const auto row = text.substr(begin, end - begin);
    if (has_delimiter && row.find_first_not_of(" \r") != std::string_view::npos) rows.push_back(row);
    begin = end + 1;
  };
  for_each_unquoted(text, quote, [&](std::size_t i) {
    has_delimiter = has_delimiter || usual_delimiters.find(text[i]) != std::string_view::npos;
    if (text[i] == '\n') end_row(i);
    return rows.size() < enough_rows;
  });
  if (rows.empty() || (whole && rows.size() < enough_rows)) end_row(text.size());
  return rows;
}

/// How well a delimiter fits some rows, of which the first is the header.
struct DelimiterFit {
  std::size_t agreeing_rows = 0;
  std::size_t in_header = 0;
  char delimiter = ',';
};

/// The best comes first.
std::vector<DelimiterFit> delimiter_fits(std::span<const std::string_view> rows, std::optional<char> quote) {
  std::vector<DelimiterFit> fits;
  for (const char delimiter : usual_delimiters) {
    const auto count_in = [&](std::string_view row) { return delimiters_of(row, {delimiter, quote}).size(); };
    const auto in_header = count_in(rows[0]);
    const std::size_t agreeing = in_header == 0 ? 0 : std::ranges::count(rows, in_header, count_in);
    fits.push_back({agreeing, in_header, delimiter});
  }
  std::ranges::stable_sort(fits, std::greater{}, [](const DelimiterFit& fit) {
    return std::pair(fit.agreeing_rows, fit.in_header);
  });
  return fits;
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

/// What a row's fields look like.
struct RowShape {
  RowShape(std::string_view row, Dialect dialect) {
    auto ends = delimiters_of(row, dialect);
    ends.push_back(row.size());
    fields = ends.size();
    for (std::size_t begin = 0; const auto end : ends) {
      const auto field = row.substr(begin, end - begin);
      const auto first = field.find_first_not_of(" \"'+-.");
      if (first != std::string_view::npos) ++(field[first] >= '0' && field[first] <= '9' ? numbers : words);
      begin = end + 1;
    }
  }

  std::size_t fields = 0;
  std::size_t numbers = 0;  ///< Dates too.
  std::size_t words = 0;
};

/// A title, a comment or a note may have delimiters too. Returns a later row that is likelier to be the
/// header than the one below the plain `titles`, or else that one.
std::size_t likeliest_header(std::span<const EarlyRow> rows, std::size_t titles, Dialect dialect) {
  const auto is_prose = [&](const EarlyRow& row) { return reads_as_prose(row.text, dialect.quote); };
  for (auto i = titles; i + 1 < rows.size(); ++i) {
    const RowShape names(rows[i].text, dialect);
    const RowShape values(rows[i + 1].text, dialect);
    if (names.fields == 1 || names.words != names.fields || values.fields != names.fields ||
        values.numbers == 0)
      continue;
    const bool starts_oddly = titles != 0 || rows[0].text.starts_with('#') ||
                              (is_prose(rows[0]) && !is_prose(rows[i])) ||
                              RowShape(rows[0].text, dialect).fields != names.fields;
    return starts_oddly ? i : titles;
  }
  const auto rest = rows.subspan(titles);
  const auto table = std::ranges::find_if_not(rest, is_prose);
  const bool is_table = rest.end() - table >= 2 && std::none_of(table, rest.end(), is_prose) &&
                        RowShape(table->text, dialect).numbers == 0;
  return is_table ? titles + (table - rest.begin()) : titles;
}

}  // namespace

void refuse_lone_carriage_returns(std::string_view start, std::optional<char> quote) {
  for_each_unquoted(start, quote, [&](std::size_t i) {
    if (i > 0 && start[i - 1] == '\r' && start[i] != '\n' && start[i] != '\r') {
      throw BadData(i - 1, R"(rows end in CR alone, not LF or CRLF; convert them with `tr '\r' '\n'`)");
    }
    return start[i] != '\n';
  });
}

char likely_delimiter(std::string_view start, std::size_t offset, bool whole, std::optional<char> quote) {
  const auto all = rough_rows(start.substr(offset), whole, quote);
  if (all.empty()) return ',';
  std::span<const std::string_view> rows(all);
  while (rows.size() > 2 && reads_as_prose(rows[0], quote) &&
         delimiter_fits(rows.first(2), quote)[0].agreeing_rows == 1) {
    rows = rows.subspan(1);
  }
  const auto fits = delimiter_fits(rows, quote);
  const DelimiterFit& best = fits[0];
  const DelimiterFit& rival = fits[1];
  // Commas are common within values, so it takes more of them to settle it.
  if (rival.agreeing_rows == 0 || rival.agreeing_rows < best.agreeing_rows ||
      rival.in_header * (best.delimiter == ',' ? 2 : 1) < best.in_header) {
    return best.delimiter;
  }
  throw BadData(rows[0].data() - start.data(),
                fmt::format("the first rows could be parted in two ways; state delimiter = {} or {}",
                            shoal::quote({&best.delimiter, 1}), shoal::quote({&rival.delimiter, 1})));
}

std::vector<EarlyRow> early_rows(std::string_view start, std::size_t offset, bool whole, Dialect dialect) {
  std::string hidden(start);
  hidden.append(padding_bytes, '\0');
  const bool unclosed = hide_quoted_line_feeds({hidden.data(), start.size()}, dialect, offset);
  std::vector<EarlyRow> rows;
  while (offset < start.size() && rows.size() < enough_rows) {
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

std::size_t find_header(std::string_view start, std::span<const EarlyRow> rows, Dialect dialect,
                        bool passes_titles) {
  const auto titles = count_titles(rows, dialect);
  const auto header = likeliest_header(rows, titles, dialect);
  if (header == titles && (titles == 0 || passes_titles)) return titles;

  // The advice shows the row that it makes the header, so that nobody loses one by following it.
  const auto lines_above = [&](std::size_t i) {
    return std::count(start.begin(), rows[i].text.begin(), '\n');
  };
  const auto other = header == titles ? 0 : titles;
  const bool may_be_one_column = dialect.delimiter == ',' && RowShape(rows[0].text, dialect).fields == 1 &&
                                 RowShape(rows[header].text, dialect).numbers != 0;
  throw BadData(
      rows[0].text.data() - start.data(),
      fmt::format(
          "the first row, {}, looks like a title above the header; state skip = {} if the header is {}, "
          "or skip = {} if it is {}{}",
          quote(rows[0].text), lines_above(header), quote(rows[header].text),
          other == 0 ? 0 : lines_above(other), quote(rows[other].text),
          may_be_one_column ? R"(; for one column with decimal commas, state delimiter = ";")" : ""));
}

}  // namespace shoal::files
