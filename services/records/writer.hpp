#pragma once

#include <cstddef>
#include <string_view>

#include "records/buffer.hpp"
#include "records/pack.hpp"
#include "shoal/operator.hpp"

namespace shoal::records {

/// Packs records into one reused, cache-sized buffer, and gives it to a sink as a block whenever it is full.
/// It allocates nothing before the first record. Call `flush` after the last.
class Writer {
 public:
  static constexpr std::size_t default_block_bytes = std::size_t{256} << 10;

  explicit Writer(Sink& next, std::size_t block_bytes = default_block_bytes)
      : next_(next), format_(next.format()), block_bytes_(block_bytes) {}

  /// `record` is padded.
  void add(std::string_view record) { commit(pack(record, format_, reserve(record.size() + 1))); }

  /// Where up to `size` bytes of packed records can be built in place, with padding after them.
  char* reserve(std::size_t size) {
    if (size > static_cast<std::size_t>(limit_ - end_)) make_room(size);
    return end_;
  }

  /// Keeps the whole records that were built between the result of `reserve` and `end`.
  void commit(char* end) { end_ = end; }

  void flush();

 private:
  void make_room(std::size_t size);

  Sink& next_;
  RecordFormat format_;
  std::size_t block_bytes_;
  Buffer buffer_;
  char* end_ = nullptr;
  char* limit_ = nullptr;
};

/// A sink that works on packed bytes alone: it packs single records and passes them to `put_block`.
class BlockSink : public Sink {
 public:
  using Sink::Sink;

  void put(Records records) final;
  void put_block(const Block& block) override = 0;

 private:
  Writer packer_{*this};
};

}  // namespace shoal::records
