#pragma once

#include <deque>
#include <mutex>
#include <span>
#include <stdexcept>

#include "tables/database.hpp"
#include "tables/spellings.hpp"

namespace shoal::tables {

/// How one column's text becomes its values.
struct FieldReader {
  std::string table;
  std::string column;
  std::string type;
  Spelling spelling = Spelling::text;
  std::string date_format;
  /// For a stated type of number: any spelling will do, with at most so many digits after the point.
  std::optional<std::size_t> scale;
  /// What to say of a value that does not fit, if reading more of the table brings no other type.
  std::string problem;
};

/// A field that its column's reader does not accept.
struct Misfit : std::runtime_error {
  Misfit(FieldReader its_reader, std::string_view its_field)
      : std::runtime_error("a field does not fit its column's type"),
        reader(std::move(its_reader)),
        field(its_field) {}

  FieldReader reader;
  std::string field;
};

/// Whether `read_fields` gives the column's values. For others it gives a text that DuckDB can cast.
bool is_direct(const FieldReader& reader);

/// Stores what the fields say in a vector, from `first_row` on. Throws `Misfit`.
void read_fields(const FieldReader& reader, Texts fields, std::size_t rows, duckdb_vector out,
                 std::size_t first_row);

/// The functions that read fields during a scan, and stop it at the first that does not fit.
class FieldReaders {
 public:
  /// An expression for the value of a field, which is an expression for its text.
  std::string expression(FieldReader reader, const std::string& field);

  /// Once a query has failed.
  [[nodiscard]] const std::optional<Misfit>& misfit() const { return misfit_; }

 private:
  friend struct FieldFunction;

  std::deque<FieldReader> readers_;
  std::mutex mutex_;
  std::optional<Misfit> misfit_;
};

/// Keeps, for each column of a chunk of text, the spellings that its rows allow.
void narrow_spellings(duckdb_data_chunk chunk, std::size_t rows, std::span<Spellings> spellings,
                      const std::string& date_format);

void register_field_readers(duckdb_connection connection, Database::Context& context);

}  // namespace shoal::tables
