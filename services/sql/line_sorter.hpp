#pragma once

#include "records/writer.hpp"
#include "tables/source.hpp"

namespace shoal::sql {

/// Writes one of DuckDB's sort keys as the key of a line, with its tab, and returns the end. `out` has room
/// for twice the key and one byte.
char* write_sort_key(std::string_view key, char* out);

/// Sorts lines that start with such a key, and passes them on without it. It is the `sort` operator, which
/// takes a third of DuckDB's memory for a row, and about half of its time.
class LineSorter final : private Sink {
 public:
  LineSorter(tables::Surroundings& surroundings, std::uint64_t memory_bytes, Sink& next);

  [[nodiscard]] Sink& input() const { return *sorter_; }
  /// Call it after the last line.
  void drain();

 private:
  void put(Records sorted) override;

  TaskContext context_;
  Operator sort_;
  records::Writer writer_;
  std::unique_ptr<Sink> sorter_;
};

}  // namespace shoal::sql
