#pragma once

#include "tables/text_files.hpp"

namespace shoal::tables {

/// Throws, with the file and the line, at a number in JSON Lines that DuckDB would round as it reads it,
/// unless a stated type allows that. `columns` have the types that it has found. `json_of` gives a query for
/// one of them as JSON, in the order of the files' rows.
void refuse_rounded_numbers(Connection& connection, TextFiles& files, const Schema& columns,
                            const std::vector<std::string>& stated_types,
                            const std::function<std::string(const Column&)>& json_of);

}  // namespace shoal::tables
