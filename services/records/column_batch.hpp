#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "records/batch_format.hpp"
#include "records/writer.hpp"
#include "shoal/columns.hpp"

/// Rows of CSV that are kept by columns, with their numbers not yet printed.
///
/// A batch is its number of rows, and then each column: its index in `Column`, its size, and its values. A
/// column of text has where each field ends, and then the fields. Each of these parts fills whole words.
namespace shoal::records {

/// One column's fields as CSV spells them.
struct Fields {
  std::span<const std::uint32_t> ends;
  std::string_view text;

  std::string_view operator[](std::size_t row) const {
    const std::size_t begin = row == 0 ? 0 : ends[row - 1];
    return text.substr(begin, ends[row] - begin);
  }
};

class BatchBuilder {
 public:
  /// Forgets the batch before.
  void start(std::size_t rows);

  /// Returns the new column's values, to be set before the next is added.
  template <class Number>
  std::span<Number> add_numbers() {
    const std::size_t kind = Column(std::span<const Number>()).index();
    return {reinterpret_cast<Number*>(add_column(kind, rows_ * sizeof(Number))), rows_};
  }
  void add_fields(const Fields& fields);

  [[nodiscard]] std::string_view bytes() const { return {buffer_.data(), size_}; }

 private:
  char* add_column(std::size_t kind, std::size_t bytes);
  char* extend(std::size_t bytes);

  Buffer buffer_;
  std::size_t size_ = 0;
  std::size_t rows_ = 0;
};

/// Reads a batch in place.
class ColumnBatch {
 public:
  /// `bytes` start at a whole word. Throws if they are no batch of so many columns.
  ColumnBatch(std::string_view bytes, std::size_t columns);

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::span<const Column> columns() const { return columns_; }

  /// May spell a line anew in up to two more bytes, and returns its end.
  using Respell = char* (*)(char* begin, char* end, char delimiter);

  /// Adds the rows as lines of CSV.
  void print(Writer& writer, Respell respell) const;

 private:
  std::size_t rows_;
  std::vector<Column> columns_;
  std::vector<Fields> texts_;  ///< One for each column that is `monostate`.
};

/// What an `Input` also is if its rows come in batches.
class ColumnSource {
 public:
  virtual ~ColumnSource() = default;

  virtual void read_columns(const TakeColumns& take_columns, const Input::Take& take_text) = 0;
};

inline ColumnSource* column_source_of(Input& input) { return dynamic_cast<ColumnSource*>(&input); }

}  // namespace shoal::records
