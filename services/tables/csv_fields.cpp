#include "tables/csv_fields.hpp"

#include <fmt/format.h>
#include <sys/sendfile.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "base/utf8.hpp"

namespace shoal::tables {
namespace {

constexpr const char* blank_row_mark = "shoal: a row may be blank, or the header";
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
/// A smaller part of a file costs less to tidy than a scan of its own.
constexpr std::uint64_t least_raw_bytes = 256 * kib;
/// DuckDB's buffers are a multiple of the longest row that it allows.
constexpr std::size_t usual_longest_row_bytes = 512 * kib;

bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Whether nothing but a byte-order mark precedes the header.
bool starts_plainly(const TextFile& file) {
  const auto& [bytes, header, array, delimiter] = file.preamble;
  std::string start(bytes, '\0');
  file.file.read(start, 0);
  if (start.starts_with(byte_order_mark)) start.erase(0, 3);
  if (start.ends_with("\r\n")) start.erase(start.size() - 2, 1);
  return start == header;
}

/// DuckDB reads only whole files, so the kernel copies the rows of a share. Returns the copy.
int copy_raw_rows(const TextFile& file, Session& session) {
  auto offset = static_cast<off_t>(file.find_row(file.plain_range.begin));
  const auto end = static_cast<off_t>(file.find_row(file.plain_range.end));
  const int scratch = session.add_used_scratch(std::max(offset, end) - offset);
  while (offset < end) {
    if (checked(::sendfile(scratch, file.file.descriptor(), &offset, end - offset), "cannot spill a table") ==
        0)
      break;
  }
  file.file.require_unchanged(offset);
  if (offset < end) file.file.fail_at(offset, "the file ends here, before the size that it reports");
  return scratch;
}

/// As where files were joined by `cat`.
void refuse_repeated_header(const TextFile& file, std::string_view rows) {
  const std::string& header = file.preamble.header;
  if (header.find(file.preamble.delimiter) == std::string::npos)
    return;  // With one column it may well be a value.
  const char* end = rows.data() + rows.size();
  for (const char* at = rows.data();
       (at = static_cast<const char*>(::memmem(at, end - at, header.data(), header.size()))) != nullptr;
       ++at) {
    const auto before = rows.substr(0, at - rows.data());
    if (!before.empty() && !before.ends_with('\n') && !before.ends_with(byte_order_mark)) continue;
    const auto start = before.rfind('\n') + 1;
    fail(Fault::invalid,
         "{}, line {}: the header stands here again; remove it, or state header = true if it is a row",
         file.name, line_of(file, rows.substr(start, before.size() + header.size() - 1 - start)));
  }
}

}  // namespace

CsvFields::CsvFields(const Source::Setup& setup) : setup_(setup), files_(setup) {
  const auto options = input_of(setup.table, setup.settled.format).options;
  has_header_ = option_of(options, "header") != "false";
  refuses_repeated_header_ = !options.contains("header");
  const auto quote = options.contains("quote") ? options.at("quote") : "\"";
  if (!quote.empty()) quote_ = quote[0];
}

std::vector<std::string> CsvFields::names_in(const TextFile& file, std::string_view header) const {
  auto names = split_fields(file.as_utf8(header), file.preamble.delimiter, quote_);
  std::set<std::string> taken;
  for (std::size_t i = 0; i < names.size(); ++i) {
    std::string name(has_header_ ? trimmed(names[i]) : "");
    if (name.empty()) name = fmt::format("column{}", i);
    names[i] = name;
    for (int repeat = 1; !taken.insert(folded(names[i])).second; ++repeat)
      names[i] = fmt::format("{}_{}", name, repeat);
  }
  return names;
}

void CsvFields::settle_names() {
  Settled& settled = setup_.settled;
  if (settled.format == job::Table::pairs) {
    settled.columns = {{"key"}, {"value"}};
    settled.delimiter = '\t';
    return;
  }
  files_.for_each({}, [&](TextFile& file) {
    std::string first = file.preamble.header;
    RowBlocks first_row(
        [&](std::string_view rows) { return first = rows.substr(0, rows.find('\n') + 1), false; });
    if (!has_header_) file.feed(first_row);
    if (first.empty()) return true;
    first.pop_back();
    for (auto& name : names_in(file, first)) settled.columns.push_back({std::move(name)});
    settled.delimiter = file.preamble.delimiter;
    if (file.encoding == nullptr && has_header_ && !is_utf8(first)) {
      fail(Fault::invalid, "{}: the header {}", file.name, not_utf8);
    }
    return false;
  });
  if (settled.columns.empty())
    fail(Fault::invalid, "the table {} has no header and no rows, so its columns are unknown",
         quote(setup_.table.name));
}

std::vector<std::size_t> CsvFields::positions_in(const TextFile& file) const {
  const Schema& columns = setup_.settled.columns;
  std::vector<std::string> wanted;
  for (const Column& column : columns) wanted.push_back(column.name);
  const std::string_view header = file.preamble.header;
  const auto own = has_header_ ? names_in(file, header.substr(0, header.size() - 1)) : wanted;
  std::map<std::string, std::size_t> places;
  for (const auto& name : own) places.emplace(folded(name), places.size());
  std::vector<std::size_t> positions;
  for (const auto& name : wanted) {
    if (const auto found = places.find(folded(name)); found != places.end())
      positions.push_back(found->second);
  }
  if (positions.size() == own.size() && own.size() == wanted.size()) return positions;
  fail(Fault::invalid,
       "{}: the header has the columns {}, but the table's first file has {}; make it a table of its own, or "
       "state "
       "header = false if the files have none",
       file.name, quote(listed(own)), quote(listed(wanted)));
}

void CsvFields::copy_rows(TextFile& file, Run& run, std::uint64_t most_bytes) {
  RowBlocks copy([&](std::string_view rows) {
    if (refuses_repeated_header_) refuse_repeated_header(file, rows);
    std::string changed;
    if (file.encoding != nullptr || rows.find(hidden_line_feed) != std::string_view::npos) {
      changed = file.as_utf8(rows);
      std::ranges::replace(changed, hidden_line_feed, '\n');
      rows = changed;
    }
    write_all(run.scratch, rows, "cannot spill a table");
    run.longest_row_bytes = std::max(run.longest_row_bytes, rows.size() + 1);
    return (copied_bytes_ += rows.size()) < most_bytes;
  });
  file.feed(copy);
}

std::string CsvFields::scan(Share share, std::optional<std::size_t> witness, std::uint64_t most_bytes) {
  runs_.clear();
  copied_bytes_ = 0;
  oddly_delimited_file_.clear();
  files_.for_each(share, [&](TextFile& file) {
    const Preamble& preamble = file.preamble;
    if (has_header_ && preamble.header.empty()) return true;
    const auto plain_bytes = file.plain_range.end - file.plain_range.begin;
    const bool is_raw = witness && plain_bytes >= least_raw_bytes && starts_plainly(file);
    const bool in_place = is_raw && plain_bytes == file.file.size();
    // Without a header, a short file may not show its delimiter.
    const char delimiter = has_header_ ? preamble.delimiter : setup_.settled.delimiter;
    if (delimiter != setup_.settled.delimiter) oddly_delimited_file_ = file.name;
    if (runs_.empty() || runs_.back().header != preamble.header || runs_.back().delimiter != delimiter ||
        runs_.back().is_raw != is_raw || (is_raw && (!in_place || runs_.back().paths.empty()))) {
      runs_.push_back({preamble.header,
                       delimiter,
                       positions_in(file),
                       is_raw,
                       {},
                       is_raw ? -1 : setup_.session.add_scratch(),
                       usual_longest_row_bytes});
    }
    if (in_place) {
      runs_.back().paths.push_back(sql_path(file.file.path()));
    } else if (is_raw) {
      runs_.back().scratch = copy_raw_rows(file, setup_.session);
    } else {
      copy_rows(file, runs_.back(), most_bytes);
    }
    return copied_bytes_ < most_bytes;
  });

  std::vector<std::string> queries;
  queries.reserve(runs_.size());
  for (const Run& run : runs_) queries.push_back(query_for(run, witness));
  if (!queries.empty()) return fmt::to_string(fmt::join(queries, " UNION ALL "));
  Schema texts;
  while (texts.size() < setup_.settled.columns.size())
    texts.push_back({fmt::format("c{}", texts.size()), "VARCHAR"});
  return empty_table(texts);
}

std::string CsvFields::query_for(const Run& run, std::optional<std::size_t> witness) const {
  std::vector<std::string> fields(run.positions.size());
  for (std::size_t i = 0; i < fields.size(); ++i)
    fields[run.positions[i]] = fmt::format("'c{}': 'VARCHAR'", i);
  const bool in_place = !run.paths.empty();
  const auto quote = sql_text(quote_ ? std::string(1, *quote_) : "");
  const auto null = option_of(setup_.table.values, "null");
  auto query = fmt::format(
      "SELECT {} FROM read_csv([{}], auto_detect = false, hive_partitioning = false, compression = 'none', "
      "header = {}, "
      "delim = {}, quote = {}, escape = {}, nullstr = [''{}], max_line_size = {}, buffer_size = {}, columns "
      "= {{{}}}{})",
      numbered_columns(fields.size()), in_place ? listed(run.paths) : sql_text(path_of(run.scratch)),
      in_place && has_header_, sql_text({&run.delimiter, 1}), quote, quote,
      null.empty() ? "" : ", " + sql_text(null), run.longest_row_bytes,
      std::max(2 * run.longest_row_bytes, 16 * usual_longest_row_bytes), listed(fields),
      run.is_raw ? "" : R"(, new_line = '\n')");
  if (!run.is_raw) return query;
  const auto name = sql_text(setup_.settled.columns[*witness].name);
  return fmt::format("{} WHERE CASE WHEN c{} <> {} THEN true ELSE error('{}') END", query, *witness, name,
                     blank_row_mark);
}

bool CsvFields::blames_untidiness(const Error& error) const {
  return std::ranges::any_of(runs_, &Run::is_raw) &&
         (mentions(error.what(), "CSV") || mentions(error.what(), blank_row_mark));
}

void CsvFields::blame_row(const Error& error, Share share) {
  const std::string_view message = error.what();
  const auto is_named = [&](const Run& run) {
    return mentions(message, "file = " + path_of(run.scratch) + '\n');
  };
  if (!mentions(message, "CSV") || runs_.empty()) return;

  // DuckDB's line is one of the copy, so the row is sought by what is wrong with it.
  const auto wanted = setup_.settled.columns.size();
  std::string problem;
  const auto is_bad = [&](const TextFile& file, std::string_view row) {
    auto fields = split_fields(row, has_header_ ? file.preamble.delimiter : setup_.settled.delimiter, quote_);
    while (fields.size() > wanted && fields.back().empty()) fields.pop_back();
    if (fields.size() != wanted) {
      problem = fmt::format(
          R"(the row {} has {} fields, and the table {}; mend it, or state "delimiter", "quote" or "skip")",
          quote(row), fields.size(), wanted);
    } else if (file.encoding == nullptr && !is_utf8(row)) {
      problem = fmt::format("the row {}", not_utf8);
    } else if (mentions(message,
                        fmt::format("Original Line: {}\n", row.substr(0, row.find(hidden_line_feed))))) {
      problem = fmt::format(
          R"(a quote in the row {} is out of place; if quotes are just data, state quote = "")", quote(row));
    } else if (row.find('\r') != std::string_view::npos &&
               (!quote_ || row.find(*quote_) == std::string_view::npos)) {
      problem = "a field holds a carriage return outside quotes; remove it";
    }
    return !problem.empty();
  };
  const auto place = files_.locate(share, is_bad);
  if (!problem.empty()) fail(Fault::invalid, "{}: {}", place, problem);
  if (std::ranges::any_of(runs_, is_named))
    fail(Fault::invalid, "{}: {}", place, message.substr(0, message.find("\n\n")));
}

std::string CsvFields::locate(Share share, std::size_t column, const std::string& field) {
  return files_.locate(share, [&](const TextFile& file, std::string_view row) {
    if (!mentions(row, field)) return false;
    const auto fields = split_fields(row, file.preamble.delimiter, quote_);
    const auto position = positions_in(file)[column];
    return position < fields.size() && trimmed(fields[position]) == field;
  });
}

void CsvFields::refuse_titles(bool or_heading) {
  auto input = input_of(setup_.table, setup_.settled.format);
  if (setup_.table.input.options.contains("skip") || input.options.erase("skip") == 0) return;
  files::Decoder strict(input, built_in_formats().at(input.format));
  files_.for_each({}, [&](TextFile& file) {
    const std::string header = strict.open(file.file).header;
    if (header.empty() || !or_heading) return header.empty();
    // A heading that spans several columns is saved above the first of them.
    const auto names = split_fields(header.substr(0, header.size() - 1), file.preamble.delimiter, quote_);
    const auto& spellings = setup_.settled.spellings;
    for (std::size_t i = 1; i < std::min(names.size(), spellings.size()); ++i) {
      if (!trimmed(names[i]).empty() || !allows(spellings[i], Spelling::present)) continue;
      fail(Fault::invalid,
           "{}, line 1: column {} has no name, so this may be a heading; state skip = 1 if the header is "
           "below it, or skip = 0",
           file.name, i + 1);
    }
    return false;
  });
}

}  // namespace shoal::tables
