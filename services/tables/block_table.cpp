#include "tables/block_table.hpp"

#include <sys/mman.h>

#include <atomic>
#include <numeric>

#include "base/error.hpp"
#include "tables/table_function.hpp"

namespace shoal::tables {

BlockTable::BlockTable(Connection& connection, Schema schema, std::uint64_t& room_bytes,
                       std::function<Fd()> open_scratch)
    : connection_(connection),
      schema_(std::move(schema)),
      storage_(storage_of(connection, schema_)),
      room_bytes_(room_bytes),
      open_scratch_(std::move(open_scratch)) {
  for (const Column& column : schema_) types_.push_back(connection.type_named(column.type));
}

void BlockTable::add(const Block& block) {
  std::size_t rows = 0;
  open_rows(block.bytes, [&](msg::TableRows::Reader message) { rows = message.getRows(); });
  if (rows == 0) return;
  rows_ += rows;
  bytes_ += block.bytes.size();
  if (block.owner && !scratch_ && block.bytes.size() <= room_bytes_) {
    room_bytes_ -= block.bytes.size();
    blocks_.push_back(block);
    return;
  }
  if (!scratch_) scratch_ = open_scratch_();
  write_all(scratch_.get(), block.bytes, "cannot spill rows");
  spilled_sizes_.push_back(block.bytes.size());
}

std::string BlockTable::scan(Threads threads) {
  threads_ = threads;
  if (scratch_) {
    const auto size = std::reduce(spilled_sizes_.begin(), spilled_sizes_.end());
    void* const address = ::mmap(nullptr, size, PROT_READ, MAP_SHARED, scratch_.get(), 0);
    if (address == MAP_FAILED) throw_system_error("cannot map spilled rows");
    const std::shared_ptr<void> mapping(address, [size](void* old) { ::munmap(old, size); });
    const auto* next = static_cast<const char*>(address);
    for (const auto bytes : spilled_sizes_)
      blocks_.push_back({{std::exchange(next, next + bytes), bytes}, mapping});
  }
  auto& tables = connection_.context().block_tables;
  tables.push_back(this);
  return fmt::format("SELECT * FROM shoal_blocks({})", tables.size() - 1);
}

/// The table function `shoal_blocks(NUMBER)`.
struct BlockScan {
  const BlockTable& table;
  std::vector<idx_t> columns;
  std::atomic<std::size_t> next_block = 0;

  static void bind(duckdb_bind_info info) {
    const auto& tables = static_cast<Database::Context*>(DUCKDB(bind_get_extra_info)(info))->block_tables;
    const auto number = number_argument(info);
    if (number >= tables.size()) return DUCKDB(bind_set_error)(info, "there are no such blocks");
    const BlockTable& table = *tables[number];
    for (std::size_t i = 0; i < table.schema_.size(); ++i)
      DUCKDB(bind_add_result_column)(info, table.schema_[i].name.c_str(), table.types_[i].get());
    DUCKDB(bind_set_cardinality)(info, table.rows_, true);
    DUCKDB(bind_set_bind_data)(info, const_cast<BlockTable*>(&table), nullptr);
  }

  static void start(duckdb_init_info info) {
    const auto& table = *static_cast<const BlockTable*>(DUCKDB(init_get_bind_data)(info));
    DUCKDB(init_set_init_data)(info, new BlockScan{table, wanted_columns(info)}, delete_as<BlockScan>);
    if (table.threads_ == BlockTable::Threads::several) allow_threads_for(info, table.bytes_);
  }

  static void next(duckdb_function_info info, duckdb_data_chunk out) {
    try {
      static_cast<BlockScan*>(DUCKDB(function_get_init_data)(info))->fill(out);
    } catch (const std::exception& error) {
      DUCKDB(function_set_error)(info, error.what());
    }
  }

  void fill(duckdb_data_chunk out) {
    const std::size_t block = next_block++;
    if (block >= table.blocks_.size()) return DUCKDB(data_chunk_set_size)(out, 0);
    open_rows(table.blocks_[block].bytes, [&](msg::TableRows::Reader rows) {
      for (std::size_t i = 0; i < columns.size(); ++i) {
        if (columns[i] >= table.storage_.size()) continue;
        if (columns[i] >= rows.getColumns().size()) fail(Fault::failed, "a block has too few columns");
        const auto column = rows.getColumns()[columns[i]];
        if (column.getRows() != rows.getRows() || rows.getRows() > vector_rows)
          fail(Fault::failed, "a block's columns have the wrong length");
        fill_vector(DUCKDB(data_chunk_get_vector)(out, i), table.storage_[columns[i]], column);
      }
      DUCKDB(data_chunk_set_size)(out, rows.getRows());
    });
  }
};

void register_block_scan(duckdb_connection connection, Database::Context& context) {
  register_table_function(connection, context,
                          {"shoal_blocks", BlockScan::bind, BlockScan::start, BlockScan::next});
}

}  // namespace shoal::tables
