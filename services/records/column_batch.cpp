#include "records/column_batch.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/units.hpp"
#include "records/number_text.hpp"

namespace shoal::records {
namespace {

constexpr std::size_t batch_word_bytes = 8;

struct ColumnHead {
  std::uint32_t kind;
  std::uint32_t bytes;
};

void require_batch(bool holds) {
  if (!holds) fail(Fault::failed, "a block does not have the columns that its query gives");
}

/// Takes a part, and its padding, from the front of `rest`.
std::string_view take_part(std::string_view& rest, std::size_t bytes) {
  const std::size_t padded = round_up(bytes, batch_word_bytes);
  require_batch(padded <= rest.size());
  return std::exchange(rest, rest.substr(padded)).substr(0, bytes);
}

template <class Value>
std::span<const Value> values_in(std::string_view bytes, std::size_t count) {
  require_batch(bytes.size() == count * sizeof(Value));
  if constexpr (std::is_same_v<Value, bool>)
    require_batch(std::ranges::all_of(bytes, [](unsigned char byte) { return byte <= 1; }));
  return {reinterpret_cast<const Value*>(bytes.data()), count};
}

template <std::size_t index = 1>
Column numbers_in(std::string_view bytes, std::size_t kind, std::size_t rows) {
  if constexpr (index + 1 < std::variant_size_v<Column>) {
    if (kind != index) return numbers_in<index + 1>(bytes, kind, rows);
  }
  require_batch(kind == index);
  return values_in<typename std::variant_alternative_t<index, Column>::value_type>(bytes, rows);
}

Fields fields_in(std::string_view bytes, std::size_t rows) {
  const auto ends = values_in<std::uint32_t>(bytes.substr(0, rows * sizeof(std::uint32_t)), rows);
  const auto text = bytes.substr(ends.size_bytes());
  require_batch(std::ranges::is_sorted(ends) && ends.back() == text.size());
  return {ends, text};
}

}  // namespace

void BatchBuilder::start(std::size_t rows) {
  size_ = 0;
  rows_ = rows;
  store(extend(batch_word_bytes), std::uint64_t{rows});
}

void BatchBuilder::add_fields(const Fields& fields) {
  auto* const ends =
      reinterpret_cast<std::uint32_t*>(add_column(0, fields.ends.size_bytes() + fields.text.size()));
  fields.text.copy(reinterpret_cast<char*>(std::copy_n(fields.ends.data(), rows_, ends)), fields.text.size());
}

char* BatchBuilder::add_column(std::size_t kind, std::size_t bytes) {
  store(extend(sizeof(ColumnHead)),
        ColumnHead{static_cast<std::uint32_t>(kind), static_cast<std::uint32_t>(bytes)});
  return extend(bytes);
}

char* BatchBuilder::extend(std::size_t bytes) {
  const std::size_t end = size_ + round_up(bytes, batch_word_bytes);
  if (end > max_record_bytes) fail(Fault::failed, "a row takes over {}", format_size(max_record_bytes));
  buffer_.reserve(end);
  // The padding counts in the block's checksum.
  store(buffer_.data() + end - batch_word_bytes, std::uint64_t{0});
  return buffer_.data() + std::exchange(size_, end);
}

ColumnBatch::ColumnBatch(std::string_view bytes, std::size_t columns)
    : rows_(load<std::uint64_t>(take_part(bytes, batch_word_bytes))) {
  require_batch(rows_ != 0 && rows_ <= bytes.size());
  columns_.reserve(columns);
  while (columns_.size() < columns) {
    const auto head = load<ColumnHead>(take_part(bytes, sizeof(ColumnHead)));
    const auto values = take_part(bytes, head.bytes);
    if (head.kind == 0) texts_.push_back(fields_in(values, rows_));
    columns_.push_back(head.kind == 0 ? Column() : numbers_in(values, head.kind, rows_));
  }
  require_batch(bytes.empty());
}

void ColumnBatch::print(Writer& writer, Respell respell) const {
  for (std::size_t row = 0; row < rows_; ++row) {
    std::size_t bytes = columns_.size() * (most_number_bytes + 1) + 2;
    for (const Fields& fields : texts_) bytes += fields[row].size();
    char* const start = writer.reserve(bytes);
    char* out = start;
    auto next_text = texts_.begin();
    const auto print_field = [&]<class Values>(const Values& values) {
      if constexpr (std::is_same_v<Values, std::monostate>) {
        const std::string_view field = (*next_text++)[row];
        return out + field.copy(out, field.size());
      } else {
        return write_number(values[row], out);
      }
    };
    for (const Column& column : columns_) {
      out = std::visit(print_field, column);
      *out++ = ',';
    }
    out[-1] = '\n';
    writer.commit(respell(start, out, ','));
  }
}

}  // namespace shoal::records

void shoal::read_columns(Input& input, const TakeColumns& take_columns, const Input::Take& take_text) {
  auto* const source = records::column_source_of(input);
  return source == nullptr ? input.read(take_text) : source->read_columns(take_columns, take_text);
}
