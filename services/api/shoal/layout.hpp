#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <vector>

namespace shoal {

/// Which bytes of a stretch of a file, or of memory, are visible. It is an immutable value that is cheap to
/// copy. It is kept as nested strides, so nothing about it costs more for repeating more often.
///
/// Layouts nest: each maker counts in extents of its `element`, which is any layout. A maker throws an
/// `invalid` error if pieces overlap, descend, pass the extent, or reach beyond `max_bytes`.
class Layout {
 public:
  static constexpr std::uint64_t max_bytes = std::numeric_limits<std::int64_t>::max();

  /// Elements that follow one another.
  struct Run {
    std::uint64_t offset = 0;
    std::uint64_t length = 0;

    bool operator==(const Run&) const = default;
  };
  struct Field;
  using Sizes = std::span<const std::uint64_t>;

  /// So many bytes, with no holes.
  static Layout bytes(std::uint64_t count);
  /// `extent` elements, of which the runs are visible.
  static Layout tile(std::uint64_t extent, std::span<const Run> runs, const Layout& element);
  /// The first `length` of every `stride` elements, `count` times.
  static Layout vector(std::uint64_t count, std::uint64_t length, std::uint64_t stride,
                       const Layout& element);
  /// One block of a row-major array.
  static Layout array_block(Sizes shape, Sizes start, Sizes count, const Layout& element);
  /// What one of `shares` gets when `length` elements are dealt out `block` at a time. Nest it for more
  /// dimensions.
  static Layout block_cyclic(std::uint64_t length, std::uint64_t block, std::uint64_t share,
                             std::uint64_t shares, const Layout& element);
  /// Different layouts side by side, as in a C struct.
  static Layout record(std::uint64_t extent_bytes, std::span<const Field> fields);

  /// The visible bytes.
  [[nodiscard]] std::uint64_t size() const;
  /// The bytes that it covers, with the holes.
  [[nodiscard]] std::uint64_t extent() const;

  /// Where a visible byte lies. `visible` is below `size()`.
  [[nodiscard]] std::uint64_t offset_of(std::uint64_t visible) const;
  /// How many visible bytes lie before an offset.
  [[nodiscard]] std::uint64_t visible_before(std::uint64_t offset) const;
  /// How many bytes are visible from a visible one on, before the next hole or sooner. At least 1.
  [[nodiscard]] std::uint64_t run_at(std::uint64_t visible) const;

  /// Fills `packed` with the visible bytes from number `first` on. `spread` points at that first byte.
  void gather(const char* spread, std::uint64_t first, std::span<char> packed) const;
  /// The reverse. It neither reads nor writes the holes.
  void scatter(std::span<const char> packed, std::uint64_t first, char* spread) const;

  /// The layout as numbers, from which another rank of the gang can rebuild it.
  [[nodiscard]] std::vector<std::uint64_t> describe() const;
  static Layout described(Sizes description);

  struct Node;

 private:
  explicit Layout(Node node);

  std::shared_ptr<const Node> node_;
};

struct Layout::Field {
  std::uint64_t offset_bytes = 0;
  Layout layout;
};

}  // namespace shoal
