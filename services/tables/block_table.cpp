#include "tables/block_table.hpp"

#include <sys/mman.h>

#include <atomic>
#include <numeric>

#include "base/error.hpp"

namespace shoal::tables {

BlockTable::BlockTable(Connection& connection, Schema schema, std::uint64_t& room_bytes,
                       std::function<Fd()> open_scratch)
    : connection_(connection),
      schema_(std::move(schema)),
      storage_(storage_of(connection, schema_)),
      room_bytes_(room_bytes),
      open_scratch_(std::move(open_scratch)) {}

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
  if (scratch_) {
    const auto size = std::reduce(spilled_sizes_.begin(), spilled_sizes_.end());
    void* const address = ::mmap(nullptr, size, PROT_READ, MAP_SHARED, scratch_.get(), 0);
    if (address == MAP_FAILED) throw_system_error("cannot map spilled rows");
    const std::shared_ptr<void> mapping(address, [size](void* old) { ::munmap(old, size); });
    const auto* next = static_cast<const char*>(address);
    for (const auto bytes : spilled_sizes_)
      blocks_.push_back({{std::exchange(next, next + bytes), bytes}, mapping});
  }
  return offer(connection_, schema_,
               {static_cast<double>(rows_), true, threads == Threads::several ? bytes_ : 0});
}

Scan::Pass BlockTable::start(Wanted wanted) const {
  return [this, columns = std::move(wanted), next = std::make_shared<std::atomic<std::size_t>>()] {
    return [&](duckdb_data_chunk out) {
      const std::size_t block = (*next)++;
      return block < blocks_.size() ? fill(blocks_[block], columns, out) : 0;
    };
  };
}

std::size_t BlockTable::fill(const Block& block, const Wanted& wanted, duckdb_data_chunk out) const {
  std::size_t count = 0;
  open_rows(block.bytes, [&](msg::TableRows::Reader rows) {
    count = rows.getRows();
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (wanted[i] >= storage_.size()) continue;
      if (wanted[i] >= rows.getColumns().size()) fail(Fault::failed, "a block has too few columns");
      const auto column = rows.getColumns()[wanted[i]];
      if (column.getRows() != count || count > vector_rows)
        fail(Fault::failed, "a block's columns have the wrong length");
      fill_vector(DUCKDB(data_chunk_get_vector)(out, i), storage_[wanted[i]], column);
    }
  });
  return count;
}

}  // namespace shoal::tables
