#pragma once

#include <map>
#include <memory>
#include <optional>

#include "files/archive_stream.hpp"
#include "files/division.hpp"
#include "files/input_file.hpp"
#include "files/read_ahead.hpp"
#include "records/buffer.hpp"
#include "shoal/format.hpp"

namespace shoal::files {

/// Runs a format over one file after another. It reads or unpacks straight into a cache-sized buffer, from
/// which the sink gets its blocks.
class Decoder {
 public:
  /// `definition` outlives it.
  Decoder(const Input& input, const FormatDefinition& definition);

  /// Starts on a file, which stays open while it is read.
  const Preamble& open(InputFile& file);

  /// Whether anything but blank lines follows the preamble of the file that was just opened.
  [[nodiscard]] bool holds_records() const;

  // These two give a sink records, and stop early once it is satisfied.

  /// Those that start in a range of a divisible file. So ranges that tile a file get each record once. Only
  /// the range in which a record starts looks for its end, which keeps the cost linear for long records. Of a
  /// compressed file, any range gets all.
  void feed(Range range, Sink& sink);
  /// Throws what `feed` would. Later tasks rely on that to refuse a row that they would misread.
  void check(Range range);
  /// All of a file that was just opened.
  void feed_all(Sink& sink);

  /// As `feed`, for a reader that sets the pace: `feed_block` then decodes one buffer, or returns false.
  void start(Range range);
  bool feed_block(Sink& sink);

  /// Where the first record in a range of a divisible file starts. If none does, the range's end or later.
  std::uint64_t first_start(Range range);

  /// Gives back what a long record made the buffer take.
  void release_excess();

 private:
  enum class Progress { within_range, at_range_end, up_to_record_end, done };

  void start_all();
  /// Has the sink take the buffer's records from the file itself, if it can.
  bool splice_block(Sink& sink);
  std::uint64_t find_record(const RecordSearch& search);
  /// Makes the buffer start at a record's offset, with what it holds from there up to `range.end`.
  void seek(Range range);
  /// Reads until the buffer holds `size` bytes, or reaches `end` in the file. Returns true if no more follow.
  bool fill(std::size_t size, std::uint64_t end);
  void drop_front(std::size_t count);
  /// Calls the format, and adds the place to its `BadData`, whose offsets start at `base`.
  template <class Call>
  auto blame(std::uint64_t base, Call call);
  [[noreturn]] void fail_at(std::uint64_t offset, std::string_view problem, bool of_a_record = false);
  std::uint64_t line_at(std::uint64_t offset);
  void rewind();

  const FormatDefinition& definition_;
  std::unique_ptr<Format> format_;
  std::map<Compression, ArchiveStream> archives_;
  records::Buffer buffer_;

  InputFile* file_ = nullptr;
  ArchiveStream* archive_ = nullptr;  ///< Null if the file is read as stored.
  std::optional<ReadAhead> ahead_;
  bool spliced_ = false;
  Preamble preamble_;
  /// The buffer holds `filled_` bytes from this offset on, which counts unpacked bytes.
  std::uint64_t offset_ = 0;
  std::size_t filled_ = 0;
  std::uint64_t begin_ = 0;  ///< Of the range that was last started.
  std::uint64_t end_ = 0;    ///< Of what is being fed, as far as that is known.
  Progress progress_ = Progress::done;
};

}  // namespace shoal::files
