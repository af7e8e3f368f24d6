#pragma once

#include "tables/csv_scan.hpp"

namespace shoal::tables {

/// A table of CSV as fields of text, with its dialect settled and its columns found by name.
class CsvFields {
 public:
  static constexpr std::uint64_t all_bytes = ~std::uint64_t{};

  explicit CsvFields(const Source::Setup& setup);

  /// Settles the columns' names and the delimiter, from the first file that has a row.
  void settle_names();

  /// A query for a share's fields, as `CsvScan` gives them with these readers; with none, all as text. It
  /// stops after about `most_bytes`.
  std::string scan(Share share, std::vector<FieldReader> readers = {}, std::uint64_t most_bytes = all_bytes);

  /// How much the last `scan` took.
  [[nodiscard]] std::uint64_t scanned_bytes() const { return scan_->rows.bytes(); }

  /// Throws an error with the file and the line, if a query has failed at a row of the last `scan`. Returns
  /// the field, if one did not fit there.
  std::optional<Misfit> blame_row(Share share);

  /// The file and line of the first row that has this field in a column.
  std::string locate(Share share, std::size_t column, const std::string& field);

  /// Throws if a title was passed over that the user has not asked to skip; with `or_heading`, also if the
  /// header may be one.
  void refuse_titles(bool or_heading);

  /// A file of the last `scan` whose delimiter is not that of the table's first; or empty.
  [[nodiscard]] const std::string& oddly_delimited_file() const { return oddly_delimited_file_; }

 private:
  [[nodiscard]] std::vector<std::string> names_in(const TextFile& file, std::string_view header) const;
  [[nodiscard]] std::vector<std::size_t> positions_in(const TextFile& file) const;
  [[nodiscard]] CsvLayout layout_of(const TextFile& file, char delimiter) const;

  Source::Setup setup_;
  TextFiles files_;
  bool has_header_;
  bool refuses_repeated_header_;
  std::optional<char> quote_;
  std::shared_ptr<CsvScan> scan_;
  std::string oddly_delimited_file_;
};

}  // namespace shoal::tables
