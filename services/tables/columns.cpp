#include "tables/columns.hpp"

#include <capnp/message.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "files/messages.hpp"

namespace shoal::tables {
namespace {

using Rows = std::span<const std::uint32_t>;

std::size_t fixed_width(duckdb_type id) {
  switch (id) {
    case DUCKDB_TYPE_BOOLEAN:
    case DUCKDB_TYPE_TINYINT:
    case DUCKDB_TYPE_UTINYINT:
      return 1;
    case DUCKDB_TYPE_SMALLINT:
    case DUCKDB_TYPE_USMALLINT:
      return 2;
    case DUCKDB_TYPE_INTEGER:
    case DUCKDB_TYPE_UINTEGER:
    case DUCKDB_TYPE_FLOAT:
    case DUCKDB_TYPE_DATE:
    case DUCKDB_TYPE_SQLNULL:
      return 4;
    case DUCKDB_TYPE_BIGINT:
    case DUCKDB_TYPE_UBIGINT:
    case DUCKDB_TYPE_DOUBLE:
    case DUCKDB_TYPE_TIME:
    case DUCKDB_TYPE_TIME_NS:
    case DUCKDB_TYPE_TIME_TZ:
    case DUCKDB_TYPE_TIMESTAMP:
    case DUCKDB_TYPE_TIMESTAMP_S:
    case DUCKDB_TYPE_TIMESTAMP_MS:
    case DUCKDB_TYPE_TIMESTAMP_NS:
    case DUCKDB_TYPE_TIMESTAMP_TZ:
      return 8;
    case DUCKDB_TYPE_HUGEINT:
    case DUCKDB_TYPE_UHUGEINT:
    case DUCKDB_TYPE_UUID:
    case DUCKDB_TYPE_INTERVAL:
      return 16;
    default:
      return 0;
  }
}

Storage storage_of_type(const LogicalType& owner, const Column& column) {
  using enum Storage::Kind;
  auto* const type = owner.get();
  const auto of_child = [&](duckdb_logical_type child) { return storage_of_type(own_type(child), column); };
  switch (const auto id = DUCKDB(get_type_id)(type)) {
    case DUCKDB_TYPE_DECIMAL:
      return {fixed, fixed_width(DUCKDB(decimal_internal_type)(type))};
    case DUCKDB_TYPE_ENUM:
      return {fixed, fixed_width(DUCKDB(enum_internal_type)(type))};
    case DUCKDB_TYPE_VARCHAR:
    case DUCKDB_TYPE_BLOB:
    case DUCKDB_TYPE_BIT:
    case DUCKDB_TYPE_BIGNUM:
      return {text};
    case DUCKDB_TYPE_LIST:
    case DUCKDB_TYPE_MAP:
      return {list, 0, {of_child(DUCKDB(list_type_child_type)(type))}};
    case DUCKDB_TYPE_ARRAY:
      return {array, DUCKDB(array_type_array_size)(type), {of_child(DUCKDB(array_type_child_type)(type))}};
    case DUCKDB_TYPE_STRUCT:
    case DUCKDB_TYPE_UNION: {
      Storage storage{fields};
      for (idx_t i = 0; i < DUCKDB(struct_type_child_count)(type); ++i)
        storage.children.push_back(of_child(DUCKDB(struct_type_child_type)(type, i)));
      return storage;
    }
    default:
      if (fixed_width(id) == 0)
        fail(Fault::invalid, "values of type {} cannot pass between tasks; cast them", column.type);
      return {fixed, fixed_width(id)};
  }
}

duckdb_vector child_of(duckdb_vector vector, const Storage& storage, std::size_t index) {
  if (storage.kind == Storage::Kind::fields) return DUCKDB(struct_vector_get_child)(vector, index);
  return (storage.kind == Storage::Kind::list ? DUCKDB(list_vector_get_child)
                                              : DUCKDB(array_vector_get_child))(vector);
}

/// Grows without filling what it adds.
class Bytes {
 public:
  char* extend(std::size_t count) {
    if (size_ + count > capacity_) {
      capacity_ = 2 * (size_ + count);
      auto grown = std::make_unique_for_overwrite<char[]>(capacity_);  // NOLINT(modernize-avoid-c-arrays)
      std::copy_n(data_.get(), size_, grown.get());
      data_ = std::move(grown);
    }
    return data_.get() + std::exchange(size_, size_ + count);
  }
  [[nodiscard]] std::size_t size() const { return size_; }
  capnp::Data::Reader take() { return kj::arrayPtr(data_.get(), std::exchange(size_, 0)).asBytes(); }

 private:
  std::unique_ptr<char[]> data_;  // NOLINT(modernize-avoid-c-arrays)
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

template <std::size_t width>
void gather(duckdb_vector vector, Rows rows, char* out) {
  const Values<std::array<char, width>> values(vector);
  for (const auto row : rows) std::memcpy(std::exchange(out, out + width), &values[row], width);
}

std::span<const std::uint32_t> lengths_of(msg::TableRows::Column::Reader column) {
  const auto bytes = column.getValues();
  return {reinterpret_cast<const std::uint32_t*>(bytes.begin()), bytes.size() / sizeof(std::uint32_t)};
}

void require_sound(bool holds) {
  if (!holds) fail(Fault::failed, "a block does not have the columns that the plan expects");
}

void fill_texts(duckdb_string_t* out, msg::TableRows::Column::Reader column) {
  const auto all = column.getText().asChars();
  const char* next = all.begin();
  for (const std::uint32_t length : lengths_of(column)) {
    require_sound(length <= static_cast<std::size_t>(all.end() - next));
    duckdb_string_t& text = *out++ = {};
    text.value.inlined.length = length;
    if (length <= most_inlined_bytes) {
      std::copy_n(next, length, text.value.inlined.inlined);
    } else {
      std::copy_n(next, sizeof text.value.pointer.prefix, text.value.pointer.prefix);
      text.value.pointer.ptr = const_cast<char*>(next);
    }
    next += length;
  }
}

/// At every level, since a list's vector takes room for as many rows as its elements claim.
void require_sizes(const Storage& storage, msg::TableRows::Column::Reader column) {
  using enum Storage::Kind;
  const std::size_t rows = column.getRows();
  const auto children = column.getChildren();
  const bool has_lengths = storage.kind == text || storage.kind == list;
  const std::size_t value_bytes = storage.kind == fixed ? storage.width
                                  : has_lengths         ? sizeof(std::uint32_t)
                                                        : 0;
  const auto validity_bytes = column.getValidity().size();
  require_sound(column.getValues().size() == rows * value_bytes &&
                children.size() == storage.children.size() &&
                (validity_bytes == 0 || validity_bytes == round_up(rows, 64) / 8));

  std::size_t child_rows = storage.kind == array ? rows * storage.width : rows;
  if (storage.kind == list) {
    const auto lengths = lengths_of(column);
    child_rows = std::accumulate(lengths.begin(), lengths.end(), std::size_t{0});
  }
  for (unsigned i = 0; i < children.size(); ++i) {
    require_sound(children[i].getRows() == child_rows);
    require_sizes(storage.children[i], children[i]);
  }
}

void fill_checked(duckdb_vector vector, const Storage& storage, msg::TableRows::Column::Reader column) {
  using enum Storage::Kind;
  if (const auto validity = column.getValidity(); validity.size() != 0) {
    DUCKDB(vector_ensure_validity_writable)(vector);
    std::memcpy(DUCKDB(vector_get_validity)(vector), validity.begin(), validity.size());
  }
  if (storage.kind == fixed) {
    const auto values = column.getValues();
    std::copy_n(values.begin(), values.size(), static_cast<kj::byte*>(DUCKDB(vector_get_data)(vector)));
  } else if (storage.kind == text) {
    fill_texts(static_cast<duckdb_string_t*>(DUCKDB(vector_get_data)(vector)), column);
  } else if (storage.kind == list) {
    auto* entry = static_cast<duckdb_list_entry*>(DUCKDB(vector_get_data)(vector));
    std::size_t child_rows = 0;
    for (const auto length : lengths_of(column))
      *entry++ = {std::exchange(child_rows, child_rows + length), length};
    DUCKDB(list_vector_reserve)(vector, child_rows);
    DUCKDB(list_vector_set_size)(vector, child_rows);
  }
  const auto children = column.getChildren();
  for (unsigned i = 0; i < children.size(); ++i)
    fill_checked(child_of(vector, storage, i), storage.children[i], children[i]);
}

std::string_view only_segment(capnp::MessageBuilder& message) {
  const auto segments = message.getSegmentsForOutput();
  if (segments.size() != 1) fail(Fault::failed, "a block of rows is over {}", format_size(max_record_bytes));
  return {segments[0].asChars().begin(), segments[0].asChars().size()};
}

/// More than a column or a field takes in a message besides its bytes.
constexpr std::size_t part_overhead_bytes = 96;

}  // namespace

std::vector<Storage> storage_of(Connection& connection, const Schema& schema) {
  std::vector<Storage> all;
  for (const Column& column : schema)
    all.push_back(storage_of_type(connection.type_named(column.type), column));
  return all;
}

struct RowPacker::Builder {
  explicit Builder(const Storage& its_storage) : storage(&its_storage) {
    for (const Storage& child : storage->children) children.emplace_back(child);
  }

  void add(duckdb_vector vector, Rows chosen) {
    if (const Values<char> source(vector); source.may_have_nulls()) {
      for (std::size_t i = 0; i < chosen.size(); ++i) {
        if (source.is_null(chosen[i])) null_rows.push_back(rows + i);
      }
    }
    rows += chosen.size();
    if (storage->kind == Storage::Kind::fixed) return add_fixed(vector, chosen);
    if (storage->kind == Storage::Kind::text) return add_texts(vector, chosen);
    if (storage->kind != Storage::Kind::fields) return add_elements(vector, chosen);
    for (std::size_t i = 0; i < children.size(); ++i) children[i].add(child_of(vector, *storage, i), chosen);
  }

  void add_fixed(duckdb_vector vector, Rows chosen) {
    constexpr std::array gatherers{gather<1>, gather<2>, gather<4>, gather<8>, gather<16>};
    gatherers.at(std::countr_zero(storage->width))(vector, chosen,
                                                   values.extend(chosen.size() * storage->width));
  }

  void add_length(std::uint32_t length) { std::memcpy(values.extend(sizeof length), &length, sizeof length); }

  void add_text(std::string_view value) {
    add_length(value.size());
    value.copy(text.extend(value.size()), value.size());
  }

  void add_texts(duckdb_vector vector, Rows chosen) {
    const Texts texts(vector);
    for (const auto row : chosen) add_text(texts.is_null(row) ? "" : text_of(texts[row]));
  }

  void add_elements(duckdb_vector vector, Rows chosen) {
    const Values<duckdb_list_entry> lists(vector);
    std::vector<std::uint32_t> elements;
    for (const auto row : chosen) {
      duckdb_list_entry entry{row * storage->width, storage->width};
      if (storage->kind == Storage::Kind::list) {
        entry = lists.is_null(row) ? duckdb_list_entry{} : lists[row];
        add_length(entry.length);
      }
      for (std::uint64_t i = 0; i < entry.length; ++i) elements.push_back(entry.offset + i);
    }
    children[0].add(child_of(vector, *storage, 0), elements);
  }

  [[nodiscard]] std::size_t bytes() const {
    std::size_t total =
        part_overhead_bytes + values.size() + text.size() + (null_rows.empty() ? 0 : rows / 8);
    for (const Builder& child : children) total += child.bytes();
    return total;
  }

  void move_into(msg::TableRows::Column::Builder out) {
    if (!null_rows.empty()) {
      auto validity = out.initValidity(round_up(rows, 64) / 8);
      std::ranges::fill(validity, 0xff);
      for (const auto row : null_rows) validity[row / 8] &= ~(1U << row % 8);
      null_rows.clear();
    }
    out.setRows(std::exchange(rows, 0));
    if (values.size() != 0) out.setValues(values.take());
    if (text.size() != 0) out.setText(text.take());
    auto list = out.initChildren(children.size());
    for (unsigned i = 0; i < list.size(); ++i) children[i].move_into(list[i]);
  }

  const Storage* storage;
  std::size_t rows = 0;
  std::vector<std::uint32_t> null_rows;
  Bytes values;
  Bytes text;
  std::vector<Builder> children;
};

RowPacker::RowPacker(const std::vector<Storage>& storage, std::size_t block_bytes, Send send)
    : columns_(storage.begin(), storage.end()), block_bytes_(block_bytes), send_(std::move(send)) {}
RowPacker::RowPacker(RowPacker&&) noexcept = default;
RowPacker::~RowPacker() = default;

void RowPacker::add(duckdb_data_chunk chunk, Rows rows) {
  // Long rows come a few at a time, so that a block ends near its size.
  constexpr std::size_t most_at_once = 256;
  while (!rows.empty()) {
    const auto part = rows.first(std::min({rows.size(), most_at_once, vector_rows - columns_[0].rows}));
    rows = rows.subspan(part.size());
    for (std::size_t i = 0; i < columns_.size(); ++i)
      columns_[i].add(DUCKDB(data_chunk_get_vector)(chunk, i), part);
    flush_if_full();
  }
}

void RowPacker::add(std::string_view value) {
  Builder& column = columns_[0];
  ++column.rows;
  if (column.storage->kind == Storage::Kind::text) {
    column.add_text(value);
  } else {
    value.copy(column.values.extend(value.size()), value.size());
  }
  flush_if_full();
}

void RowPacker::flush_if_full() {
  std::size_t bytes = 0;
  for (const Builder& column : columns_) bytes += column.bytes();
  if (bytes >= block_bytes_ || columns_[0].rows == vector_rows) flush();
}

void RowPacker::flush() {
  if (columns_[0].rows == 0) return;
  std::size_t bytes = part_overhead_bytes;
  for (const Builder& column : columns_) bytes += column.bytes();
  if (bytes > max_record_bytes) fail(Fault::failed, "a few rows take over {}", format_size(max_record_bytes));
  capnp::MallocMessageBuilder message(divide_up(bytes, sizeof(capnp::word)));
  auto out = message.initRoot<msg::TableRows>();
  out.setRows(columns_[0].rows);
  auto list = out.initColumns(columns_.size());
  for (unsigned i = 0; i < list.size(); ++i) columns_[i].move_into(list[i]);
  send_(only_segment(message));
}

void fill_vector(duckdb_vector vector, const Storage& storage, msg::TableRows::Column::Reader column) {
  require_sizes(storage, column);
  fill_checked(vector, storage, column);
}

std::string encode_schema(const Schema& schema) {
  std::size_t bytes = part_overhead_bytes;
  for (const auto& [name, type] : schema) bytes += part_overhead_bytes + name.size() + type.size();
  capnp::MallocMessageBuilder message(divide_up(bytes, sizeof(capnp::word)));
  auto fields = message.initRoot<msg::TableRows>().initFields(schema.size());
  for (unsigned i = 0; i < fields.size(); ++i) {
    fields[i].setName(schema[i].name);
    fields[i].setType(schema[i].type);
  }
  return std::string(only_segment(message));
}

Schema decode_schema(std::string_view payload) {
  Schema schema;
  open_rows(payload, [&](msg::TableRows::Reader rows) {
    for (const auto field : rows.getFields()) schema.push_back({field.getName(), field.getType()});
  });
  return schema;
}

void open_rows(std::string_view payload, const std::function<void(msg::TableRows::Reader)>& use) {
  const auto segment = kj::arrayPtr(reinterpret_cast<const capnp::word*>(payload.data()),
                                    payload.size() / sizeof(capnp::word));
  capnp::SegmentArrayMessageReader message(kj::arrayPtr(&segment, 1), files::unlimited_reads);
  try {
    use(message.getRoot<msg::TableRows>());
  } catch (const kj::Exception& problem) {
    fail(Fault::failed, "a block of rows is malformed: {}", problem.getDescription().cStr());
  }
}

}  // namespace shoal::tables
