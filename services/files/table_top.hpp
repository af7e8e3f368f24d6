#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "files/quotes.hpp"

/// What the first rows of CSV show: the delimiter, and which of them is the header. `start` is a file's first
/// bytes, and `whole` says that it has no more.
namespace shoal::files {

inline constexpr const char* unclosed_quote_problem =
    R"(a quote in this row is not closed before the file's end or the limit of a record; if quotes are )"
    R"(just data, state quote = "")";

/// Classic Mac OS ended lines with CR alone, and some spreadsheets still can.
void refuse_lone_carriage_returns(std::string_view start, std::optional<char> quote);

/// The usual delimiter that parts most rows from `offset` on as it does the header. Throws `BadData` if two
/// fit about as well.
char likely_delimiter(std::string_view start, std::size_t offset, bool whole, std::optional<char> quote);

/// A row of a file's start, without its line end.
struct EarlyRow {
  std::string_view text;
  std::size_t next = 0;  ///< The offset of what follows its line end.
};

/// The first few rows from `offset` on that have a value.
std::vector<EarlyRow> early_rows(std::string_view start, std::size_t offset, bool whole, Dialect dialect);

/// The index of the header among one or more rows. Throws `BadData` if that is in doubt, or if titles stand
/// above it and are not to be passed over.
std::size_t find_header(std::string_view start, std::span<const EarlyRow> rows, Dialect dialect,
                        bool passes_titles);

}  // namespace shoal::files
