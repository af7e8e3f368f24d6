#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/system.hpp"
#include "records/buffer.hpp"
#include "records/writer.hpp"

namespace shoal::operators {

/// Some whole records of a `SpillFile`.
struct Extent {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
};

/// Appends records to a scratch file.
class SpillFile final : public records::BlockSink {
 public:
  SpillFile(const TaskContext& context, RecordFormat format)
      : BlockSink(format), file_(context.open_scratch()) {}

  void put_block(const Block& block) override;

  [[nodiscard]] int fd() const { return file_.get(); }
  [[nodiscard]] std::uint64_t size() const { return size_; }

 private:
  Fd file_;
  std::uint64_t size_ = 0;
};

/// Reads an extent back as padded blocks. The buffer grows only for a record that is longer than it.
class SpillReader {
 public:
  SpillReader(const SpillFile& file, Extent extent, std::size_t buffer_bytes)
      : file_(file), unread_(extent), buffer_(buffer_bytes) {}

  /// Valid until the next call. Empty at the end.
  std::string_view next_block();

 private:
  const SpillFile& file_;
  Extent unread_;
  records::Buffer buffer_;
};

}  // namespace shoal::operators
