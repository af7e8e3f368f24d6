#pragma once

#include <schema/tables.capnp.h>

#include <functional>
#include <span>

#include "tables/database.hpp"

/// Typed columns, between DuckDB's vectors and blocks.
namespace shoal::tables {

/// How DuckDB stores a type.
struct Storage {
  enum class Kind { fixed, text, list, array, fields };

  Kind kind = Kind::fixed;
  std::size_t width = 0;  ///< Bytes of a fixed value, or elements of an array.
  std::vector<Storage> children;
};

/// One for each column. Throws an `invalid` error for a type that cannot pass between tasks.
std::vector<Storage> storage_of(Connection& connection, const Schema& schema);

/// Gathers rows into blocks of at most one vector's worth.
class RowPacker {
 public:
  using Send = std::function<void(std::string_view payload)>;

  /// It sends a block once that holds about `block_bytes`. `storage` outlives it.
  RowPacker(const std::vector<Storage>& storage, std::size_t block_bytes, Send send);
  RowPacker(RowPacker&&) noexcept;
  ~RowPacker();

  /// Takes these rows of the chunk's first columns.
  void add(duckdb_data_chunk chunk, std::span<const std::uint32_t> rows);
  /// For one column of text, or of fixed values as they are stored.
  void add(std::string_view value);
  void flush();

 private:
  struct Builder;

  void flush_if_full();

  std::vector<Builder> columns_;
  std::size_t block_bytes_;
  Send send_;
};

/// Long texts stay in the block, which must outlive the vector.
void fill_vector(duckdb_vector vector, const Storage& storage, msg::TableRows::Column::Reader column);

/// The block with no rows that starts a stage's result.
std::string encode_schema(const Schema& schema);
Schema decode_schema(std::string_view payload);

/// Calls `use` with the message in a block's payload.
void open_rows(std::string_view payload, const std::function<void(msg::TableRows::Reader)>& use);

}  // namespace shoal::tables
