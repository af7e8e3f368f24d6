#pragma once

#include "files/quotes.hpp"
#include "tables/field_readers.hpp"
#include "tables/scan.hpp"
#include "tables/text_rows.hpp"

namespace shoal::tables {

/// What a file's rows must be like, and where their fields go.
struct CsvLayout {
  files::Dialect dialect;
  std::vector<std::size_t> positions;  ///< Of each of the table's columns among the fields.
  std::string refused_header;          ///< With its line feed; empty if it may stand among the rows.
};

/// Rows of CSV as columns. DuckDB's own reader takes only whole and tidy files, and several times as long.
/// Its failures are an `Error`, a `BadRow` or a `Misfit`.
class CsvScan final : public Scan {
 public:
  /// There is a reader for each column. Those that are not `direct` leave their fields as text. `null` is a
  /// further spelling of NULL, or empty.
  CsvScan(TextRows its_rows, std::vector<FieldReader> readers, std::string null);

  /// It holds for the rows that are added from now on.
  void begin_layout(CsvLayout layout);

  /// Ends the adding, and returns a query for the rows in order.
  std::string query(Connection& connection, double estimated_rows);

  TextRows rows;

 private:
  friend class CsvCursor;

  [[nodiscard]] Pass start(Wanted wanted) const override;

  std::vector<FieldReader> readers_;
  std::string null_;
  std::vector<CsvLayout> layouts_;  ///< For each section of the rows.
};

}  // namespace shoal::tables
