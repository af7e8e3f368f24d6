#include "files/view_spec.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

#include "base/error.hpp"
#include "base/text.hpp"

namespace shoal {

Layout View::whole() const {
  if (!files::is_known(element)) fail(Fault::invalid, "the view's element type is impossible");
  if (tile.size() % element.bytes != 0) {
    fail(Fault::invalid, "the view's tile shows {} bytes, which are not whole elements of {}", tile.size(),
         element.bytes);
  }
  const auto room = Layout::max_bytes - std::min(displacement, Layout::max_bytes);
  const auto fitting = tile.extent() == 0 ? 0 : room / tile.extent();
  if (displacement > Layout::max_bytes || (tile.extent() != 0 && tiles.value_or(1) > fitting)) {
    fail(Fault::invalid, "the view overflows: it ends after byte {}, the last that a file can have",
         Layout::max_bytes);
  }
  const auto repeated = Layout::vector(tiles.value_or(fitting), 1, 1, tile);
  return Layout::record(displacement + repeated.extent(), std::array{Layout::Field{displacement, repeated}});
}

namespace files {
namespace {

struct NamedElement {
  std::string_view name;
  Element element;
};

constexpr auto named_elements = [] {
  using enum Element::Kind;
  return std::to_array<NamedElement>({{"uint8", {unsigned_integer, 1}},
                                      {"uint16", {unsigned_integer, 2}},
                                      {"uint32", {unsigned_integer, 4}},
                                      {"uint64", {unsigned_integer, 8}},
                                      {"int8", {signed_integer, 1}},
                                      {"int16", {signed_integer, 2}},
                                      {"int32", {signed_integer, 4}},
                                      {"int64", {signed_integer, 8}},
                                      {"float32", {floating, 4}},
                                      {"float64", {floating, 8}},
                                      {"byte", {unsigned_integer, 1}}});
}();

const NamedElement* find_named(Element element) {
  return std::ranges::find(named_elements, Element{element.kind, element.bytes}, &NamedElement::element);
}

/// Where an array block starts and how long it is in each dimension, with the defaults filled in.
struct Box {
  explicit Box(const ViewSpec& spec) : start(spec.start), count(spec.count) {
    if (start.empty()) start.resize(spec.shape.size());
    if (!count.empty() || start.size() != spec.shape.size()) return;
    for (std::size_t axis = 0; axis < start.size(); ++axis) {
      count.push_back(spec.shape[axis] - std::min(start[axis], spec.shape[axis]));
    }
  }

  [[nodiscard]] bool meets(const Box& other) const {
    for (std::size_t axis = 0; axis < start.size(); ++axis) {
      if (std::max(start[axis], other.start[axis]) >=
          std::min(start[axis] + count[axis], other.start[axis] + other.count[axis])) {
        return false;
      }
    }
    return true;
  }

  ViewSpec::Sizes start;
  ViewSpec::Sizes count;
};

/// Runs of one length, which repeat at nested strides.
struct Comb {
  /// What a level repeats is no longer than its stride.
  struct Level {
    std::uint64_t count = 0;
    std::uint64_t stride = 0;
  };

  /// Of the outermost level. A lone run is the same at every byte.
  [[nodiscard]] std::uint64_t period() const { return levels.empty() ? 1 : levels.front().stride; }

  [[nodiscard]] std::uint64_t end() const {
    auto offset = begin + run_bytes;
    for (const auto [count, stride] : levels) offset += (count - 1) * stride;
    return offset;
  }

  std::uint64_t begin = 0;
  std::uint64_t run_bytes = 0;
  std::span<const Level> levels;  ///< From the outermost.
};

/// Tries the coarser comb's units against the other, until they are back in step with it.
bool combs_meet(Comb a, Comb b) {
  if (a.end() <= b.begin || b.end() <= a.begin) return false;
  if (a.levels.empty() || a.period() < b.period()) std::swap(a, b);
  if (a.levels.empty()) return true;
  const auto [count, stride] = a.levels.front();
  const auto first = b.begin > a.begin ? (b.begin - a.begin) / stride : 0;
  const auto last = std::min(count - 1, first + b.period() / std::gcd(stride, b.period()));
  for (auto index = first; index <= last && a.begin + index * stride < b.end(); ++index) {
    if (combs_meet({a.begin + index * stride, a.run_bytes, a.levels.subspan(1)}, b)) return true;
  }
  return false;
}

/// A view, with what the search for overlaps needs of it.
struct Claim {
  explicit Claim(const ViewSpec& stated) : spec(stated), box(stated), view(resolve(stated)) {
    const auto bytes = view.whole();
    if (bytes.size() == 0) return;
    const std::uint64_t element_bytes = view.element.bytes;
    if (spec.blocks.empty()) runs.push_back({bytes.offset_of(0), element_bytes});
    for (const auto [offset, length] : spec.blocks) {
      if (length != 0) runs.push_back({view.displacement + offset * element_bytes, length * element_bytes});
    }
    if (!spec.is_array_block()) levels.push_back({bytes.size() / view.tile.size(), view.tile.extent()});
    auto stride = view.tile.extent();
    for (std::size_t axis = 0; axis < spec.shape.size(); ++axis) {
      stride /= spec.shape[axis];
      levels.push_back({box.count[axis], stride});
    }
  }

  [[nodiscard]] bool shares_array_with(const Claim& other) const {
    return spec.is_array_block() && spec.shape == other.spec.shape &&
           view.displacement == other.view.displacement && view.element.bytes == other.view.element.bytes;
  }

  /// A block's start within a period, and its length, in bytes.
  [[nodiscard]] Layout::Run folded(Layout::Run block, std::uint64_t period) const {
    return {(view.displacement + block.offset * view.element.bytes) % period,
            block.length * view.element.bytes};
  }

  const ViewSpec& spec;
  Box box;
  View view;
  /// The view is a comb for each of these runs of bytes.
  std::vector<Layout::Run> runs;
  std::vector<Comb::Level> levels;
};

/// Whether two tiles would meet if both repeated for ever. Over time, one slides past the other in steps of
/// the greatest common divisor of their extents.
bool tiles_meet(const Claim& a, const Claim& b) {
  const auto period = std::gcd(a.view.tile.extent(), b.view.tile.extent());
  for (const auto& a_block : a.spec.blocks) {
    const auto first = a.folded(a_block, period);
    for (const auto& b_block : b.spec.blocks) {
      const auto second = b.folded(b_block, period);
      const auto distance = (second.offset + period - first.offset) % period;
      if (first.length == 0 || second.length == 0) continue;
      if (distance < first.length || period - distance < second.length) return true;
    }
  }
  return false;
}

bool overlap(const Claim& a, const Claim& b) {
  if (a.shares_array_with(b)) return a.box.meets(b.box);
  if (!a.spec.blocks.empty() && !b.spec.blocks.empty()) {
    if (!tiles_meet(a, b)) return false;
    if (!a.view.tiles && !b.view.tiles) return true;
  }
  for (const auto a_run : a.runs) {
    for (const auto b_run : b.runs) {
      if (combs_meet({a_run.offset, a_run.length, a.levels}, {b_run.offset, b_run.length, b.levels}))
        return true;
    }
  }
  return false;
}

}  // namespace

Element parse_etype(std::string_view name) {
  const auto* found = std::ranges::find(named_elements, name, &NamedElement::name);
  if (found != named_elements.end()) return found->element;
  std::vector<std::string> names;
  names.reserve(named_elements.size());
  for (const auto& named : named_elements) names.emplace_back(named.name);
  fail(Fault::invalid, "{} is not an etype{}", quote(name), suggest(name, names));
}

std::string name_of(Element element) {
  return fmt::format("{}{}", element.big_endian ? "big-endian " : "", find_named(element)->name);
}

bool is_known(Element element) { return find_named(element) != named_elements.end(); }

View resolve(const ViewSpec& spec) {
  Element element = spec.etype.value_or(Element{});
  element.big_endian = spec.big_endian.value_or(false) && element.bytes > 1;
  View view{.displacement = spec.displacement.value_or(0), .element = element, .tiles = spec.tiles};
  if (spec.is_array_block()) {
    if (spec.shape.empty()) fail(Fault::invalid, R"("start" and "count" need the array's "shape")");
    if (spec.shape.size() > max_dimensions) {
      fail(Fault::invalid, "an array has at most {} dimensions, not {}", max_dimensions, spec.shape.size());
    }
    const Box box(spec);
    view.tile = Layout::array_block(spec.shape, box.start, box.count, view.tile);
    view.tiles = 1;
  } else if (!spec.blocks.empty()) {
    if (spec.extent == 0) fail(Fault::invalid, "a tile's extent must be at least 1");
    view.tile = Layout::tile(spec.extent, spec.blocks, view.tile);
  }
  static_cast<void>(view.whole());
  return view;
}

std::uint64_t row_length_of(ViewSpec spec, const ViewSpec::Sizes& array_shape) {
  std::uint64_t shown = 0;
  for (const auto& block : spec.blocks) shown += block.length;
  if (!spec.blocks.empty()) return shown;
  if (spec.shape.empty()) spec.shape = array_shape;
  const auto count = Box(spec).count;
  return count.size() < 2 ? 0
                          : std::reduce(count.begin() + 1, count.end(), std::uint64_t{1}, std::multiplies{});
}

void require_disjoint(std::span<const ViewSpec> specs) {
  const std::vector<Claim> claims(specs.begin(), specs.end());
  for (std::size_t later = 1; later < claims.size(); ++later) {
    for (std::size_t earlier = 0; earlier < later; ++earlier) {
      if (!overlap(claims[earlier], claims[later])) continue;
      fail(Fault::invalid, "the views of tasks {} and {} overlap; each byte of an output has one writer",
           earlier, later);
    }
  }
}

}  // namespace files
}  // namespace shoal
