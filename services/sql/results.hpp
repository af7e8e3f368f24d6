#pragma once

#include "files/rows.hpp"
#include "sql/engine.hpp"

namespace shoal::sql {

/// Writes a field of CSV, and returns its end. `out` has room for twice the text and two quotes. An empty
/// text is quoted, to tell it from NULL.
char* write_field(std::string_view text, char delimiter, char* out);

/// The header that goes above a result's rows, if its format has one.
files::Rows rows_of_result(const tables::Schema& columns, job::Query::Result format);

/// Runs a query, and gives the sink its result as text, or as a Parquet file.
void write_result(tables::Session& session, const std::string& sql, const tables::Schema& columns,
                  job::Query::Result format, Sink& sink);

/// The same as text, for a query whose rows are to be sorted by a sort key that follows their columns.
void write_sorted_result(tables::Session& session, const std::string& keyed_sql,
                         const tables::Schema& columns, job::Query::Result format, std::uint64_t memory_bytes,
                         Sink& sink);

}  // namespace shoal::sql
