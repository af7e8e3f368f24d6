#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <mutex>

#include "files/quotes.hpp"
#include "tables/text_files.hpp"

namespace shoal::tables {

/// What a file's rows must be like, and where their fields go.
struct CsvLayout {
  files::Dialect dialect;
  std::vector<std::size_t> positions;  ///< Of each of the table's columns among the fields.
  std::string refused_header;          ///< With its line feed; empty if it may stand among the rows.
};

/// Rows of CSV that a query can scan as fields of text, as often as it likes. DuckDB's own reader takes only
/// whole and tidy files, and several times as long.
///
/// It refers to nothing of its session, since DuckDB's threads may go on with a result that was left unread.
class CsvScan : public std::enable_shared_from_this<CsvScan> {
 public:
  /// `input` has the format. `null` is a further spelling of NULL, or empty.
  CsvScan(files::Input input, std::size_t columns, std::string null, std::function<Fd()> open_scratch);

  /// It holds for what is added from now on.
  void begin_layout(CsvLayout layout);
  /// For a file that has a `stored_range`. It is read when its turn comes.
  void add_file(const TextFile& file);
  /// For whole rows of UTF-8, which are copied.
  void add_rows(std::string_view rows);

  /// Ends the adding, and returns a query for the fields in order, which are `c0, c1, …`.
  std::string query(Connection& connection, double estimated_rows);

  /// Throws what has made a query fail here, if anything: an `Error` or a `BadRow`.
  void throw_failure();

 private:
  friend class CsvPass;

  /// A range of a user's file, or else one block of copied rows.
  struct Piece {
    std::shared_ptr<const CsvLayout> layout;
    std::string path;
    files::Stamp stamp;
    files::Range range;
  };

  void end_copied_block();

  files::Input input_;
  std::size_t columns_;
  std::string null_;
  std::function<Fd()> open_scratch_;
  std::shared_ptr<const CsvLayout> layout_;
  std::vector<Piece> pieces_;
  std::uint64_t bytes_ = 0;
  double estimated_rows_ = 0;

  // The copied rows. The last are in memory, so that a small table needs no file.
  Fd scratch_;
  std::uint64_t scratch_bytes_ = 0;
  std::string last_rows_;
  std::size_t ended_bytes_ = 0;  ///< How many of `last_rows_` belong to pieces.

  std::mutex failure_mutex_;
  std::exception_ptr failure_;
};

void register_csv_scan(duckdb_connection connection, Database::Context& context);

}  // namespace shoal::tables
