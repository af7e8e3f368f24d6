#pragma once

#include "base/system.hpp"
#include "tables/columns.hpp"
#include "tables/scan.hpp"

namespace shoal::tables {

/// Blocks of rows that a query can scan, as often as it likes. They stay where they lie while a budget lasts,
/// and go to a scratch file after that.
class BlockTable final : public Scan {
 public:
  /// `room_bytes` is shared with the task's other tables. It and the connection outlive the call of `scan`.
  BlockTable(Connection& connection, Schema schema, std::uint64_t& room_bytes,
             std::function<Fd()> open_scratch);

  [[nodiscard]] const std::vector<Storage>& storage() const { return storage_; }
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

  void add(const Block& block);

  /// With `several`, DuckDB still takes one where the order of the rows shows in the result.
  enum class Threads { one, several };

  /// Ends the adding, and returns a query for the rows, in order.
  std::string scan(Threads threads = Threads::one);

 private:
  [[nodiscard]] Pass start(Wanted wanted) const override;
  [[nodiscard]] std::size_t fill(const Block& block, const Wanted& wanted, duckdb_data_chunk out) const;

  Connection& connection_;
  Schema schema_;
  std::vector<Storage> storage_;
  std::uint64_t& room_bytes_;
  std::function<Fd()> open_scratch_;

  std::uint64_t rows_ = 0;
  std::uint64_t bytes_ = 0;
  std::vector<Block> blocks_;
  Fd scratch_;
  std::vector<std::size_t> spilled_sizes_;
};

}  // namespace shoal::tables
