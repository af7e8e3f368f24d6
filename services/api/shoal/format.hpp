#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "shoal/element.hpp"
#include "shoal/operator.hpp"

namespace shoal {

/// Stands for a line feed inside a row, so that the row travels as one line. A command, an output and the
/// terminal get the line feed back.
inline constexpr char hidden_line_feed = '\0';

/// An input file, as it was when the input was listed. A read throws if it has changed since.
class File {
 public:
  virtual ~File() = default;

  [[nodiscard]] virtual std::string_view path() const = 0;
  [[nodiscard]] virtual std::uint64_t size() const = 0;

  /// Fills `into`, which ends within `size()`.
  virtual void read(std::span<char> into, std::uint64_t offset) const = 0;

  /// At least one byte from an offset below `size()`, valid until the next call. Suits a search forward.
  virtual std::string_view peek(std::uint64_t offset) = 0;
};

/// What a `Format` throws for damaged input. Shoal adds the file, the offset in it and, for text, the line.
class BadData : public Error {
 public:
  /// `offset` counts from the start of the bytes, or of the file, that the format was given.
  BadData(std::uint64_t offset, const std::string& problem)
      : Error(Fault::failed, problem), offset_(offset) {}

  [[nodiscard]] std::uint64_t offset() const { return offset_; }

 private:
  std::uint64_t offset_;
};

/// What comes before a file's records.
struct Preamble {
  /// The numbers that follow in a file of kind `array`.
  struct Array {
    Element element;
    std::vector<std::uint64_t> shape;
    bool column_major = false;
  };

  std::uint64_t bytes = 0;
  /// Lines that go above each command's share of the records, and at the top of each output file.
  std::string header;
  std::optional<Array> array;
  /// What parts the fields of rows.
  char delimiter = ',';
};

/// Where to look for the start of a record.
struct RecordSearch {
  /// An offset up to `begin` at which a record is known to start, for a format that must look back.
  std::uint64_t known_start = 0;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

/// Turns files into records. One object serves one file after another: `open`, and then the other calls.
/// Shoal does the listing, unpacking, buffering and dealing out of splits.
class Format {
 public:
  virtual ~Format() = default;

  /// Sees the file's first bytes, which are all of it if `whole`. Returns nothing to be shown more.
  virtual std::optional<Preamble> open(std::string_view /*start*/, bool /*whole*/) { return Preamble{}; }

  /// For kind `divisible`: the offset of the first record that starts at `search.begin` or later, or
  /// `search.end` if none starts before that.
  virtual std::uint64_t find_record(File& /*file*/, const RecordSearch& search) { return search.end; }

  /// Gives `sink` the whole records at the front of `bytes`, and returns how many bytes they took. It may
  /// change those bytes. The rest come again with more behind them, unless these are the `last`, when a rest
  /// is an error. `bytes` starts at a record and is padded, and one byte after the `last` may be written.
  /// Every kind but `array` needs it.
  virtual std::size_t decode(std::span<char> /*bytes*/, bool /*last*/, Sink& /*sink*/) { return 0; }
};

struct FormatDefinition {
  enum class Kind {
    sequential,  ///< One task reads all of a file.
    divisible,   ///< A file can be cut anywhere, since `find_record` finds the next record.
    stream,      ///< One task a file, which is not unpacked, and whose bytes need not be records.
    array,       ///< The preamble describes an array, which is read through a view and not decoded.
  };

  Kind kind = Kind::sequential;
  /// Such as `.csv`. An input with no stated format gets the one that its files' names end in.
  std::vector<std::string> extensions;
  /// Messages give a line number besides the offset.
  bool text = false;
  /// Its records may hold `hidden_line_feed`.
  bool hides_line_feeds = false;
  /// Called once for a stage. Throws an `invalid` error if an option is unknown or wrong.
  std::function<std::unique_ptr<Format>(const Options& options, RecordFormat records)> make;
};

using FormatRegistry = std::map<std::string, FormatDefinition, std::less<>>;

/// `lines`, `csv`, `tsv`, `jsonl`, `fixed`, `bytes` and `npy`. A program adds its own to a copy.
const FormatRegistry& built_in_formats();

}  // namespace shoal
