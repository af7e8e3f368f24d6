#pragma once

#include "tables/text_files.hpp"

namespace shoal::tables {

/// Has DuckDB parse a table of CSV into fields of text, with its dialect settled and its columns found by
/// name.
class CsvFields {
 public:
  explicit CsvFields(const Source::Setup& setup);

  /// Settles the columns' names and the delimiter, from the first file that has a row.
  void settle_names();

  /// A query for a share's fields, which are `c0, c1, …`. It stops after about `most_bytes`. With a
  /// `witness`, files that look tidy are read as they are, and a row in which that column is empty or its
  /// name fails the query.
  std::string scan(Share share, std::optional<std::size_t> witness,
                   std::uint64_t most_bytes = ~std::uint64_t{});

  /// How much the last `scan` copied.
  [[nodiscard]] std::uint64_t copied_bytes() const { return copied_bytes_; }

  /// Whether DuckDB's error may come from reading a file as it is.
  [[nodiscard]] bool blames_untidiness(const Error& error) const;
  /// Throws an error with the file and the line, if DuckDB's is about a row of the last `scan`.
  void blame_row(const Error& error, Share share);

  /// The file and line of the first row that has this field in a column.
  std::string locate(Share share, std::size_t column, const std::string& field);

  /// Throws if a title was passed over that the user has not asked to skip; with `or_heading`, also if the
  /// header may be one.
  void refuse_titles(bool or_heading);

  /// A file of the last `scan` whose delimiter is not that of the table's first; or empty.
  [[nodiscard]] const std::string& oddly_delimited_file() const { return oddly_delimited_file_; }

 private:
  /// Files that follow one another and have one layout.
  struct Run {
    std::string header;
    char delimiter = ',';
    std::vector<std::size_t> positions;  ///< Of each settled column among the fields.
    /// Its bytes have not passed through Shoal's reader.
    bool is_raw = false;
    std::vector<std::string> paths;
    int scratch = -1;  ///< Instead of the paths.
    std::size_t longest_row_bytes = 0;
  };

  [[nodiscard]] std::vector<std::string> names_in(const TextFile& file, std::string_view header) const;
  [[nodiscard]] std::vector<std::size_t> positions_in(const TextFile& file) const;
  [[nodiscard]] std::string query_for(const Run& run, std::optional<std::size_t> witness) const;
  void copy_rows(TextFile& file, Run& run, std::uint64_t most_bytes);

  Source::Setup setup_;
  TextFiles files_;
  bool has_header_;
  bool refuses_repeated_header_;
  std::optional<char> quote_;
  std::vector<Run> runs_;
  std::uint64_t copied_bytes_ = 0;
  std::string oddly_delimited_file_;
};

}  // namespace shoal::tables
