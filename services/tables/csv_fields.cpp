#include "tables/csv_fields.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "tables/field_splitter.hpp"

namespace shoal::tables {

CsvFields::CsvFields(const Source::Setup& setup) : setup_(setup), files_(setup) {
  const auto options = input_of(setup).options;
  has_header_ = option_of(options, "header") != "false";
  refuses_repeated_header_ = !options.contains("header");
  const auto quote = options.contains("quote") ? options.at("quote") : "\"";
  if (!quote.empty()) quote_ = quote[0];
}

std::vector<std::string> CsvFields::names_in(const TextFile& file, std::string_view header) const {
  auto names = split_fields(file.as_utf8(header), file.preamble.delimiter, quote_);
  for (std::size_t i = 0; i < names.size(); ++i) {
    names[i] = has_header_ ? std::string(trimmed(names[i])) : "";
    if (names[i].empty()) names[i] = fmt::format("column{}", i);
  }
  return made_unique(std::move(names));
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
  const auto wanted = names_of(setup_.settled.columns);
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

CsvLayout CsvFields::layout_of(const TextFile& file, char delimiter) const {
  const std::string& header = file.preamble.header;
  // With one column it may well be a value.
  const bool refuses = refuses_repeated_header_ && header.find(delimiter) != std::string::npos;
  return {{delimiter, quote_}, positions_in(file), refuses ? file.as_utf8(header) : ""};
}

std::string CsvFields::scan(Share share, std::vector<FieldReader> readers, std::uint64_t most_bytes) {
  const Settled& settled = setup_.settled;
  while (readers.size() < settled.columns.size())
    readers.push_back({.column = settled.columns[readers.size()].name});
  scan_ = std::make_shared<CsvScan>(TextRows(input_of(setup_), setup_.session.scratch_opener()),
                                    std::move(readers), option_of(setup_.table.values, "null"));
  oddly_delimited_file_.clear();
  std::optional<Preamble> last;
  files_.for_each(share, [&](TextFile& file) {
    const Preamble& preamble = file.preamble;
    if (has_header_ && preamble.header.empty()) return true;
    // Without a header, a short file may not show its delimiter.
    const char delimiter = has_header_ ? preamble.delimiter : settled.delimiter;
    if (delimiter != settled.delimiter) oddly_delimited_file_ = file.name;
    if (!last || last->header != preamble.header || last->delimiter != preamble.delimiter) {
      scan_->begin_layout(layout_of(file, delimiter));
      last = preamble;
    }
    most_bytes == all_bytes ? scan_->rows.add_file(file) : scan_->rows.copy_file(file, most_bytes);
    return scanned_bytes() < most_bytes;
  });
  return scan_->query(setup_.session.connection, settled.rows / share.count);
}

std::optional<Misfit> CsvFields::blame_row(Share share) {
  try {
    if (scan_) scan_->throw_failure();
  } catch (const Misfit& misfit) {
    return misfit;
  } catch (const BadRow& bad) {
    const auto is_it = [&](const TextFile& file, std::string_view row) {
      return file.encoding != nullptr ? file.as_utf8(row) == bad.text : row == bad.text;
    };
    fail(Fault::invalid, "{}: {}", files_.locate(share, is_it), bad.what());
  }
  return {};
}

std::string CsvFields::locate(Share share, std::size_t column, const std::string& field) {
  return files_.locate(share, [&](const TextFile& file, std::string_view row) {
    if (row.find(field) == std::string_view::npos) return false;
    const auto fields = split_fields(row, file.preamble.delimiter, quote_);
    const auto position = positions_in(file)[column];
    return position < fields.size() && trimmed(fields[position]) == field;
  });
}

void CsvFields::refuse_titles(bool or_heading) {
  auto input = input_of(setup_);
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
