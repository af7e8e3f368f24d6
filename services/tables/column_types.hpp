#pragma once

#include <span>

#include "job/query.hpp"
#include "tables/field_readers.hpp"

namespace shoal::tables {

/// Chooses how each column of a text table is read, from the spellings that its values allow and from what
/// the user has stated. Where a column could be read in two ways, its reader accepts no value, and says why.
std::vector<FieldReader> choose_readers(Connection& connection, const job::Table& table, char delimiter,
                                        const Schema& columns, std::span<const Spellings> spellings);

}  // namespace shoal::tables
