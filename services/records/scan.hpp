#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

/// Vector searches in padded text, with the instruction set chosen at run time.
namespace shoal::records {

/// Text is searched a window at a time, so that what is found stays in the first-level cache.
inline constexpr std::size_t window_bytes = 4096;

/// Ascending offsets in a window. A search may write up to 64 more than it finds.
using Offsets = std::array<std::uint16_t, window_bytes + 64>;

/// One bit for each byte of a window.
using Marks = std::array<std::uint64_t, window_bytes / 64>;

/// The bytes from `low` to `low + span`.
struct ByteRange {
  std::uint8_t low = 0;
  std::uint8_t span = 0;
};

/// A set of bytes, as the fewest ranges.
using ByteSet = std::vector<ByteRange>;

ByteSet byte_set_of(const std::bitset<256>& members);

/// The searches, for one instruction set.
struct Scanner {
  std::string_view name;

  /// Finds each `byte`, and returns how many there are.
  std::size_t (*find_bytes)(std::string_view window, char byte, Offsets& found);

  /// Sets the bit of each `byte`, and returns how many words it has filled.
  std::size_t (*mark_bytes)(std::string_view window, char byte, Marks& marks);

  /// Finds where runs of the set's bytes start and end, and returns how many such edges there are. `inside`
  /// says whether a run is open at the window's start.
  std::size_t (*find_edges)(std::string_view window, const ByteSet& set, bool inside, Offsets& found);

  /// The offset of the first line that starts with one of the set's bytes, or `npos`, in a text of any
  /// length.
  std::size_t (*find_line_start)(std::string_view text, const ByteSet& set);

  /// As `text.find(needle)`, for a text of any length.
  std::size_t (*find_text)(std::string_view text, std::string_view needle);
};

/// Those that this processor runs, fastest first.
std::span<const Scanner> supported_scanners();

inline const Scanner& scanner() { return supported_scanners().front(); }

/// As `is_utf8`, but quick over ASCII.
bool is_padded_utf8(std::string_view text);

}  // namespace shoal::records
