#pragma once

#include "tables/text_files.hpp"

/// Numbers in JSON that DuckDB would round as it reads them. `columns` have the types that it has found.
namespace shoal::tables {

/// Throws at a fraction with more digits than a DOUBLE holds, unless such a type is stated for its key.
void refuse_long_fractions(TextFiles& files, const Schema& columns,
                           const std::vector<std::string>& stated_types);

/// Throws at a whole number in a nested column, where fractions make a DOUBLE of it that is another number.
/// `rows_query` gives the files' rows in order, with this column as JSON.
void refuse_long_nested_integers(Connection& connection, TextFiles& files, const std::string& rows_query,
                                 const Column& column);

}  // namespace shoal::tables
