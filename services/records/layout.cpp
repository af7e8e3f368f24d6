#include "shoal/layout.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <cstring>
#include <utility>
#include <vector>

#include "base/error.hpp"

namespace shoal {

/// Parts in ascending order. Each shows at least one byte.
struct Layout::Node {
  /// `count` units, `stride` apart. A unit is a run of bytes, or another node.
  struct Part {
    std::uint64_t offset = 0;
    std::uint64_t count = 1;
    std::uint64_t stride = 0;
    std::uint64_t unit_bytes = 0;  ///< The visible ones.
    std::shared_ptr<const Node> inner;
    std::uint64_t bytes_before = 0;  ///< What the earlier parts show.

    [[nodiscard]] bool is_run() const { return count == 1 && !inner; }
  };

  /// Adds `count` copies of a node, in as few levels as can describe them.
  void add(std::uint64_t offset, std::uint64_t count, std::uint64_t stride,
           const std::shared_ptr<const Node>& unit) {
    if (count == 0 || unit->size == 0) return;
    Part part{offset, count, stride, unit->size, unit};
    if (unit->parts.size() == 1) {
      const Part& only = unit->parts.front();
      if (count == 1 || only.count == 1 || (stride % only.count == 0 && stride / only.count == only.stride)) {
        part = {offset + only.offset, count * only.count, only.count == 1 ? stride : only.stride,
                only.unit_bytes, only.inner};
      }
    }
    if (!part.inner && part.stride == part.unit_bytes) part.unit_bytes *= std::exchange(part.count, 1);
    part.bytes_before = std::exchange(size, size + part.count * part.unit_bytes);

    if (part.is_run() && !parts.empty() && parts.back().is_run() &&
        parts.back().offset + parts.back().unit_bytes == part.offset) {
      parts.back().unit_bytes += part.unit_bytes;
    } else {
      parts.push_back(std::move(part));
    }
  }

  /// The part that shows a visible byte.
  [[nodiscard]] auto part_showing(std::uint64_t visible) const {
    return std::prev(std::ranges::upper_bound(parts, visible, {}, &Part::bytes_before));
  }

  /// From a visible byte to the end of its unit, as an offset and a length.
  [[nodiscard]] Run locate(std::uint64_t visible) const {
    assert(visible < size);
    const Part& part = *part_showing(visible);
    const auto index = (visible - part.bytes_before) / part.unit_bytes;
    const auto within = (visible - part.bytes_before) % part.unit_bytes;
    const Run run = part.inner ? part.inner->locate(within) : Run{within, part.unit_bytes - within};
    return {part.offset + index * part.stride + run.offset, run.length};
  }

  [[nodiscard]] std::uint64_t visible_before(std::uint64_t offset) const {
    const auto after = std::ranges::upper_bound(parts, offset, {}, &Part::offset);
    if (after == parts.begin()) return 0;
    const Part& part = *std::prev(after);
    const auto index = part.count == 1 ? 0 : std::min(part.count - 1, (offset - part.offset) / part.stride);
    const auto within = offset - part.offset - index * part.stride;
    return part.bytes_before + index * part.unit_bytes +
           (part.inner ? part.inner->visible_before(within) : std::min(within, part.unit_bytes));
  }

  std::uint64_t extent = 0;
  std::uint64_t size = 0;
  std::vector<Part> parts;
};

namespace {

using Node = Layout::Node;

std::uint64_t bytes_of(std::uint64_t count, std::uint64_t each_bytes) {
  if (each_bytes != 0 && count > Layout::max_bytes / each_bytes) {
    fail(Fault::invalid, "{} times {} bytes overflows; no file or buffer has more than {} bytes", count,
         each_bytes, Layout::max_bytes);
  }
  return count * each_bytes;
}

/// Requires a piece to lie between `free_from` and the extent, and returns its end.
std::uint64_t end_of_piece(Layout::Run piece, std::uint64_t free_from, std::uint64_t extent) {
  if (piece.offset > extent || piece.length > extent - piece.offset) {
    fail(Fault::invalid, "a block of {} at offset {} passes the extent of {}", piece.length, piece.offset,
         extent);
  }
  if (piece.offset < free_from) {
    fail(Fault::invalid,
         "the block at offset {} starts before {}, where the one before it ends; blocks must "
         "ascend and not overlap",
         piece.offset, free_from);
  }
  return piece.offset + piece.length;
}

/// `count` pieces that are evenly spaced both where they are spread and where they are packed.
struct Strides {
  std::uint64_t spread = 0;
  std::uint64_t packed = 0;
  std::uint64_t count = 1;
  std::uint64_t spread_step = 0;
  std::uint64_t packed_step = 0;
};

/// Calls `copy(strides, bytes)` for whole units of a part. Of two nested loops it hands on the longer, so
/// that a small tile of several blocks costs a call for each block, and not for each tile.
template <class Copy>
void walk_units(const Node::Part& part, const Strides& units, Copy& copy) {
  if (!part.inner) return copy(units, part.unit_bytes);
  for (const Node::Part& inner : part.inner->parts) {
    Strides longer = units;
    Strides shorter{0, 0, inner.count, inner.stride, inner.unit_bytes};
    if (shorter.count > longer.count) std::swap(shorter, longer);
    for (std::uint64_t i = 0; i < shorter.count; ++i) {
      longer.spread = units.spread + inner.offset + i * shorter.spread_step;
      longer.packed = units.packed + inner.bytes_before + i * shorter.packed_step;
      walk_units(inner, longer, copy);
    }
  }
}

/// The same for a node's visible bytes from `begin` to `end`. The node lies at `spread`, and byte `begin` at
/// `packed`.
template <class Copy>
void walk_bytes(const Node& node, std::uint64_t begin, std::uint64_t end, std::uint64_t spread,
                std::uint64_t packed, Copy& copy) {
  for (auto part = node.part_showing(begin); begin < end;) {
    const auto index = (begin - part->bytes_before) / part->unit_bytes;
    const auto within = (begin - part->bytes_before) % part->unit_bytes;
    const auto unit = spread + part->offset + index * part->stride;
    const auto units = within == 0 ? std::min(part->count - index, (end - begin) / part->unit_bytes) : 0;
    const auto taken =
        units != 0 ? units * part->unit_bytes : std::min(part->unit_bytes - within, end - begin);
    if (units != 0) {
      walk_units(*part, {unit, packed, units, part->stride, part->unit_bytes}, copy);
    } else if (part->inner) {
      walk_bytes(*part->inner, within, within + taken, unit, packed, copy);
    } else {
      copy(Strides{unit + within, packed}, taken);
    }
    begin += taken;
    packed += taken;
    if (begin == part->bytes_before + part->count * part->unit_bytes) ++part;
  }
}

struct Copying {
  const char* from;
  std::uint64_t from_step;
  char* to;
  std::uint64_t to_step;
  std::uint64_t count;
};

/// How far ahead to fetch: a page, but at least so many pieces. The hardware's own prefetcher stops at each
/// hole and at the end of each page.
std::uint64_t fetch_distance(std::uint64_t step, std::uint64_t least_pieces) {
  return step * std::max(least_pieces, 4096 / std::max<std::uint64_t>(step, 1));
}

/// Copies pieces of `move_bytes` up to twice that, by one or two moves of a fixed size.
template <std::size_t move_bytes>
void copy_short(Copying copying, std::uint64_t bytes) {
  auto [from, from_step, to, to_step, count] = copying;
  const auto ahead = fetch_distance(from_step, 8);
  const auto tail = bytes - move_bytes;
  for (; count != 0; --count, from += from_step, to += to_step) {
    __builtin_prefetch(from + ahead);
    std::memcpy(to, from, move_bytes);
    if (tail != 0) std::memcpy(to + tail, from + tail, move_bytes);
  }
}

/// Copies pieces of a cache line or more.
void copy_long(Copying copying, std::uint64_t bytes) {
  constexpr std::size_t line_bytes = 64;
  auto [from, from_step, to, to_step, count] = copying;
  const auto ahead = bytes <= 4096 ? fetch_distance(from_step, 1) : 4096;
  const auto tail = bytes - line_bytes;
  for (; count != 0; --count, from += from_step, to += to_step) {
    for (std::uint64_t at = 0; at < tail; at += line_bytes) {
      __builtin_prefetch(from + at + ahead);
      std::memcpy(to + at, from + at, line_bytes);
    }
    __builtin_prefetch(from + tail + ahead);
    std::memcpy(to + tail, from + tail, line_bytes);
  }
}

void copy_pieces(const Copying& copying, std::uint64_t bytes) {
  // By the power of two below a piece's size.
  constexpr std::array copies{copy_short<1>,  copy_short<2>,  copy_short<4>, copy_short<8>,
                              copy_short<16>, copy_short<32>, copy_long};
  copies[std::min<std::size_t>(std::bit_width(bytes), copies.size()) - 1](copying, bytes);
}

/// Walks `size` visible bytes, with both kinds of position counted from the first of them.
template <class Copy>
void walk_from(const Node& node, std::uint64_t first, std::uint64_t size, Copy copy) {
  assert(first <= node.size && size <= node.size - first);
  if (size != 0) walk_bytes(node, first, first + size, 0 - node.locate(first).offset, 0, copy);
}

void describe_node(const Node& node, std::vector<std::uint64_t>& numbers) {
  numbers.insert(numbers.end(), {node.extent, node.size, node.parts.size()});
  const Node* previous = nullptr;
  for (const Node::Part& part : node.parts) {
    // The runs of a tile share their element, which is described once.
    const bool is_new = part.inner && part.inner.get() != previous;
    numbers.insert(numbers.end(), {part.offset, part.count, part.stride, part.unit_bytes, part.bytes_before,
                                   part.inner != nullptr, is_new});
    if (is_new) describe_node(*(previous = part.inner.get()), numbers);
  }
}

Node take_node(Layout::Sizes& numbers) {
  const auto take = [&] {
    if (numbers.empty()) fail(Fault::invalid, "the description of a layout is cut short");
    return std::exchange(numbers, numbers.subspan(1)).front();
  };
  Node node{take(), take()};
  std::shared_ptr<const Node> previous;
  for (auto parts = take(); parts != 0; --parts) {
    Node::Part part{take(), take(), take(), take(), nullptr, take()};
    const bool has_inner = take() != 0;
    if (take() != 0) previous = std::make_shared<const Node>(take_node(numbers));
    if (has_inner) part.inner = previous;
    node.parts.push_back(std::move(part));
  }
  return node;
}

}  // namespace

Layout::Layout(Node node) : node_(std::make_shared<const Node>(std::move(node))) {}

Layout Layout::bytes(std::uint64_t count) {
  Node node{.extent = bytes_of(count, 1), .size = count};
  if (count != 0) node.parts.push_back({.unit_bytes = count});
  return Layout(std::move(node));
}

Layout Layout::tile(std::uint64_t extent, std::span<const Run> runs, const Layout& element) {
  Node node{.extent = bytes_of(extent, element.extent())};
  std::uint64_t end = 0;
  for (const Run& run : runs) {
    end = end_of_piece(run, end, extent);
    node.add(run.offset * element.extent(), run.length, element.extent(), element.node_);
  }
  return Layout(std::move(node));
}

Layout Layout::vector(std::uint64_t count, std::uint64_t length, std::uint64_t stride,
                      const Layout& element) {
  const Layout one = tile(stride, std::array{Run{0, length}}, element);
  return tile(count, std::array{Run{0, count}}, one);
}

Layout Layout::array_block(Sizes shape, Sizes start, Sizes count, const Layout& element) {
  if (start.size() != shape.size() || count.size() != shape.size()) {
    fail(Fault::invalid, "shape has {} dimensions, but start has {} and count has {}", shape.size(),
         start.size(), count.size());
  }
  Layout block = element;
  for (auto axis = shape.size(); axis-- > 0;) {
    block = tile(shape[axis], std::array{Run{start[axis], count[axis]}}, block);
  }
  return block;
}

Layout Layout::block_cyclic(std::uint64_t length, std::uint64_t block, std::uint64_t share,
                            std::uint64_t shares, const Layout& element) {
  if (block == 0 || share >= shares) {
    fail(Fault::invalid, "there is no share {} of {} with blocks of {}", share, shares, block);
  }
  Node node{.extent = bytes_of(length, element.extent())};
  const auto blocks = length / block;
  if (blocks > share) {
    const Layout one = vector(1, block, block, element);
    const auto own = (blocks - share - 1) / shares + 1;
    node.add(share * one.extent(), own, own == 1 ? 0 : shares * one.extent(), one.node_);
  }
  if (blocks % shares == share) {
    node.add(blocks * block * element.extent(), length % block, element.extent(), element.node_);
  }
  return Layout(std::move(node));
}

Layout Layout::record(std::uint64_t extent_bytes, std::span<const Field> fields) {
  Node node{.extent = bytes_of(extent_bytes, 1)};
  std::uint64_t end = 0;
  for (const auto& [offset, layout] : fields) {
    end = end_of_piece({offset, layout.extent()}, end, extent_bytes);
    node.add(offset, 1, 0, layout.node_);
  }
  return Layout(std::move(node));
}

std::vector<std::uint64_t> Layout::describe() const {
  std::vector<std::uint64_t> numbers;
  describe_node(*node_, numbers);
  return numbers;
}

Layout Layout::described(Sizes description) { return Layout(take_node(description)); }

std::uint64_t Layout::size() const { return node_->size; }

std::uint64_t Layout::extent() const { return node_->extent; }

std::uint64_t Layout::offset_of(std::uint64_t visible) const { return node_->locate(visible).offset; }

std::uint64_t Layout::visible_before(std::uint64_t offset) const { return node_->visible_before(offset); }

std::uint64_t Layout::run_at(std::uint64_t visible) const { return node_->locate(visible).length; }

void Layout::gather(const char* spread, std::uint64_t first, std::span<char> packed) const {
  walk_from(*node_, first, packed.size(), [&](const Strides& at, std::uint64_t piece_bytes) {
    copy_pieces({spread + at.spread, at.spread_step, packed.data() + at.packed, at.packed_step, at.count},
                piece_bytes);
  });
}

void Layout::scatter(std::span<const char> packed, std::uint64_t first, char* spread) const {
  walk_from(*node_, first, packed.size(), [&](const Strides& at, std::uint64_t piece_bytes) {
    copy_pieces({packed.data() + at.packed, at.packed_step, spread + at.spread, at.spread_step, at.count},
                piece_bytes);
  });
}

}  // namespace shoal
