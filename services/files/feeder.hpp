#pragma once

#include <cstddef>
#include <span>

#include "base/units.hpp"
#include "files/stream.hpp"
#include "records/buffer.hpp"
#include "shoal/operator.hpp"

namespace shoal::files {

/// Reads streams straight into a cache-sized buffer, and gives a sink blocks from there. Short streams share
/// a block.
class Feeder {
 public:
  /// Large enough to hide the system call, and small enough that the sink finds it in the second-level cache.
  static constexpr std::size_t default_read_bytes = 256 * kib;

  /// `buffer` is working memory, which grows as needed and may be used again afterwards.
  Feeder(records::Buffer& buffer, RecordFormat format, Sink& sink,
         std::size_t read_bytes = default_read_bytes)
      : buffer_(buffer), format_(format), sink_(sink), read_bytes_(read_bytes) {}

  /// Takes a stream that starts at a record and ends after one. Stops early once the sink is satisfied.
  void add_records(Stream& stream);

  /// Passes a stream on untouched. Stops early once the sink is satisfied.
  void add_bytes(Stream& stream);

  /// Gives the sink the whole records that are in the buffer.
  void flush();

 private:
  /// Where the next read goes.
  std::span<char> make_room();
  /// Takes in the last `count` bytes of the buffer, which were just read.
  void take_lines(std::size_t count);
  void take_fixed();
  void check_encoding(const Stream& stream);
  void end_records(const Stream& stream);
  [[nodiscard]] std::size_t partial_bytes() const { return filled_ - whole_; }

  records::Buffer& buffer_;
  RecordFormat format_;
  Sink& sink_;
  std::size_t read_bytes_;
  /// The buffer holds finished records up to `whole_`, and the start of one more up to `filled_`.
  std::size_t whole_ = 0;
  std::size_t filled_ = 0;
};

}  // namespace shoal::files
