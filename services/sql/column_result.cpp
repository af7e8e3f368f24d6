#include "sql/column_result.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "base/units.hpp"
#include "records/column_batch.hpp"
#include "records/number_text.hpp"
#include "sql/results.hpp"

namespace shoal::sql {
namespace {

/// A batch stays in the cache while it is made, and while it is read.
constexpr std::size_t full_batch_bytes = 256 * kib;
/// Ranks share a result by whole batches. So that they get even parts of a small one too, a batch has at most
/// one row for so many that went before it.
constexpr std::size_t rows_before_a_row = 16;

/// Some rows of one of DuckDB's vectors.
struct VectorPart {
  duckdb_vector vector;
  std::size_t first;
  std::size_t end;
};

/// Holds one column of the next batch.
class Gatherer {
 public:
  virtual ~Gatherer() = default;

  virtual void add(const VectorPart& part) = 0;
  virtual void move_into(records::BatchBuilder& batch) = 0;
};

class TextGatherer final : public Gatherer {
 public:
  void add(const VectorPart& part) override {
    const tables::Texts texts(part.vector);
    for (std::size_t row = part.first; row < part.end; ++row) {
      const auto text = texts.is_null(row) ? "" : tables::text_of(texts[row]);
      add_field(2 * text.size() + 2,
                [&](char* out) { return texts.is_null(row) ? out : write_field(text, ',', out); });
    }
  }

  /// `write(out)` returns the field's end.
  template <class Write>
  void add_field(std::size_t most_bytes, Write write) {
    text_.reserve(size_ + most_bytes);
    size_ = static_cast<std::size_t>(write(text_.data() + size_) - text_.data());
    ends_.push_back(size_);
  }

  void move_into(records::BatchBuilder& batch) override {
    batch.add_fields({ends_, {text_.data(), std::exchange(size_, 0)}});
    ends_.clear();
  }

 private:
  records::Buffer text_;
  std::size_t size_ = 0;
  std::vector<std::uint32_t> ends_;
};

template <class Number>
class NumberGatherer final : public Gatherer {
 public:
  void add(const VectorPart& part) override {
    const tables::Values<Number> values(part.vector);
    for (std::size_t row = part.first; values.may_have_nulls() && row < part.end; ++row) {
      if (values.is_null(row)) null_rows_.push_back(rows_ + row - part.first);
    }
    const std::size_t count = part.end - part.first;
    held_.reserve((rows_ + count) * sizeof(Number));
    std::copy_n(&values[part.first], count, held_.as<Number>() + std::exchange(rows_, rows_ + count));
  }

  void move_into(records::BatchBuilder& batch) override {
    const std::span<const Number> values(held_.as<Number>(), std::exchange(rows_, 0));
    if (!null_rows_.empty()) return print_into(batch, values);
    if constexpr (std::is_integral_v<Number> && sizeof(Number) == sizeof(std::int64_t)) {
      if (all_fit<std::int32_t>(values)) return copy_into<std::int32_t>(batch, values);
      return all_fit<std::int64_t>(values) ? copy_into<std::int64_t>(batch, values)
                                           : print_into(batch, values);
    } else {
      copy_into<Number>(batch, values);
    }
  }

 private:
  template <class Stored>
  static bool all_fit(std::span<const Number> values) {
    constexpr auto greatest = static_cast<std::uint64_t>(std::numeric_limits<Stored>::max());
    constexpr std::uint64_t negatives = std::is_signed_v<Number> ? greatest + 1 : 0;
    std::uint64_t bits = 0;
#pragma GCC unroll 4
    for (const Number value : values) bits |= static_cast<std::uint64_t>(value) + negatives;
    return bits <= greatest + negatives;
  }

  template <class Stored>
  static void copy_into(records::BatchBuilder& batch, std::span<const Number> values) {
    Stored* out = batch.add_numbers<Stored>().data();
#pragma GCC unroll 4
    for (const Number value : values) *out++ = static_cast<Stored>(value);
  }

  void print_into(records::BatchBuilder& batch, std::span<const Number> values) {
    auto next_null = null_rows_.begin();
    for (std::size_t row = 0; row < values.size(); ++row) {
      const bool is_null = next_null != null_rows_.end() && *next_null == row;
      if (is_null) ++next_null;
      printed_.add_field(records::most_number_bytes,
                         [&](char* out) { return is_null ? out : records::write_number(values[row], out); });
    }
    null_rows_.clear();
    printed_.move_into(batch);
  }

  records::Buffer held_;
  std::size_t rows_ = 0;
  std::vector<std::size_t> null_rows_;
  TextGatherer printed_;
};

/// Cuts a result's rows into batches.
class Batcher {
 public:
  Batcher(const tables::Schema& columns, Partitions& out) : out_(out) {
    for (const auto& column : columns) add_column(column.type);
  }

  /// What it must be given of the columns `c0, c1, …`.
  [[nodiscard]] std::string selection() const { return tables::listed(casts_); }

  void add(duckdb_data_chunk chunk, std::size_t rows) {
    std::vector<tables::Texts> texts;
    texts.reserve(text_columns_.size());
    for (const std::size_t column : text_columns_) texts.emplace_back(chunk, column);
    for (std::size_t first = 0; first < rows;) {
      const std::size_t most_rows =
          std::min(sent_rows_ / rows_before_a_row + 1, divide_up(full_batch_bytes, row_bytes_));
      std::size_t end = std::min(rows, first + most_rows - held_rows_);
      if (!texts.empty()) end = count_texts(texts, first, end);
      for (std::size_t column = 0; column < gatherers_.size(); ++column)
        gatherers_[column]->add({DUCKDB(data_chunk_get_vector)(chunk, column), first, end});
      held_rows_ += end - std::exchange(first, end);
      if (held_rows_ == most_rows || text_bytes_ >= full_batch_bytes) flush();
    }
  }

  void flush() {
    if (held_rows_ == 0) return;
    batch_.start(held_rows_);
    for (const auto& gatherer : gatherers_) gatherer->move_into(batch_);
    out_.put_message(0, batch_.bytes());
    sent_rows_ += std::exchange(held_rows_, 0);
    text_bytes_ = 0;
  }

 private:
  void add_column(std::string_view type) {
    const auto is = [&](auto... types) { return ((type == types) || ...); };
    if (is("TINYINT", "UTINYINT", "SMALLINT", "USMALLINT", "INTEGER"))
      return add_numbers<std::int32_t>("INTEGER");
    if (is("UINTEGER", "BIGINT")) return add_numbers<std::int64_t>("BIGINT");
    if (is("UBIGINT")) return add_numbers<std::uint64_t>(type);
    if (is("FLOAT")) return add_numbers<float>(type);
    if (is("DOUBLE")) return add_numbers<double>(type);
    if (is("BOOLEAN")) return add_numbers<bool>(type);
    text_columns_.push_back(gatherers_.size());
    add_gatherer(std::make_unique<TextGatherer>(), "VARCHAR", sizeof(std::uint32_t));
  }

  template <class Number>
  void add_numbers(std::string_view type) {
    add_gatherer(std::make_unique<NumberGatherer<Number>>(), type, sizeof(Number));
  }

  void add_gatherer(std::unique_ptr<Gatherer> gatherer, std::string_view type, std::size_t value_bytes) {
    casts_.push_back(fmt::format("c{}::{}", gatherers_.size(), type));
    gatherers_.push_back(std::move(gatherer));
    row_bytes_ += value_bytes;
  }

  /// Returns `end`, or less if the texts fill the batch sooner.
  std::size_t count_texts(std::span<const tables::Texts> columns, std::size_t row, std::size_t end) {
    for (; row < end && text_bytes_ < full_batch_bytes; ++row) {
      for (const auto& texts : columns)
        text_bytes_ += texts.is_null(row) ? 0 : tables::text_of(texts[row]).size();
    }
    return row;
  }

  Partitions& out_;
  std::vector<std::unique_ptr<Gatherer>> gatherers_;
  std::vector<std::string> casts_;
  std::vector<std::size_t> text_columns_;
  std::size_t row_bytes_ = 0;  ///< Without its texts.
  records::BatchBuilder batch_;
  std::size_t sent_rows_ = 0;
  std::size_t held_rows_ = 0;
  std::size_t text_bytes_ = 0;  ///< In the rows that are held.
};

}  // namespace

void write_column_batches(tables::Connection& connection, const std::string& sql,
                          const tables::Schema& columns, Partitions& out) {
  Batcher batcher(columns, out);
  connection.stream(
      tables::select_from(sql, columns.size(), batcher.selection()),
      [&](duckdb_data_chunk chunk, std::size_t rows) { return batcher.add(chunk, rows), true; });
  batcher.flush();
}

}  // namespace shoal::sql
