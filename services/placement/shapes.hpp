#pragma once

#include <map>
#include <span>
#include <utility>
#include <vector>

#include "placement/requests.hpp"
#include "placement/shape_mask.hpp"
#include "resources/shares.hpp"
#include "resources/type_table.hpp"

namespace shoal::placement {

/// What makes two demands alike to a node.
struct ShapeKey {
  NamedResources resources;
  Labels labels;
  bool gang = false;
  bool timed = false;

  auto operator<=>(const ShapeKey&) const = default;
};

/// What any number of demands have in common. Whether it fits a node is worked out once for all of them.
struct Shape {
  TypeSet types = 0;
  bool known = false;  ///< False while it names a type that no node has brought.
  bool gang = false;
  bool timed = false;
  std::uint32_t page = 0;
  std::uint32_t bit = 0;
  std::uint32_t demands = 0;
  std::uint32_t waiting_demands = 0;
  const ShapeKey* key = nullptr;
  Resources request;

  [[nodiscard]] ShapeMask mask() const { return ShapeMask{1} << bit; }
  [[nodiscard]] ShapeMask among_pages() const { return on_page(mask(), page); }
  [[nodiscard]] bool is_free() const { return known && types == 0; }
};

/// Some shapes, sorted along each resource type, so that one search a type finds all that fit in a room.
class ShapePage {
 public:
  std::array<Shape*, shapes_per_page> shapes{};
  ShapeMask used = 0;
  ShapeMask waiting = 0;
  ShapeMask timed = 0;
  ShapeMask gangs = 0;
  /// The types that all of them need. A node that lacks one has nothing to do with the page.
  TypeSet needs = 0;
  /// The first type besides cores and memory that each of them names, if any.
  std::string speciality;
  bool stale = false;  ///< It has gained a shape since `sort`.

  void sort();

  /// A negative amount rules out only the shapes that need that type.
  [[nodiscard]] ShapeMask fitting(const Resources& room) const;
  [[nodiscard]] ShapeMask matching(const Labels& labels) const;
  [[nodiscard]] bool any_labelled() const { return labelled_ != 0; }

 private:
  struct Step {
    Amount amount = 0;
    ShapeMask within = 0;  ///< The shapes that need no more than `amount`.
  };
  struct Axis {
    ResourceType type = 0;
    Amount largest = 0;
    std::vector<Step> steps;  ///< Rising, from zero, and then `most_candidates` that are never reached.
    /// By `amount >> shift`: the first of `most_candidates` steps, of which one is the last within the
    /// amount.
    std::array<std::uint8_t, 64> first_candidate{};
    int shift = 0;
    std::size_t most_candidates = 1;

    void index_steps();
  };

  std::vector<Axis> axes_;
  ShapeMask known_ = 0;
  ShapeMask labelled_ = 0;
};

/// True if the node's labels include all that are wanted.
bool has_labels(const Labels& node, const Labels& wanted);

/// The shapes of the present demands. Those that need a special type have pages of their own, so that while
/// it is used up, a search for other work passes them over.
class ShapeTable {
 public:
  Shape& acquire(const DemandSpec& spec, const TypeTable& types);
  void release(Shape& shape);
  void count_waiting(Shape& shape, bool waits);

  /// Looks again at the shapes that named unknown types.
  void learn(const TypeTable& types);

  /// True once after a shape has come or gone.
  bool take_changed() { return std::exchange(changed_, false); }

  [[nodiscard]] std::span<ShapePage> pages() { return pages_; }
  [[nodiscard]] std::span<const ShapePage> pages() const { return pages_; }

  /// The waiting shapes among those that `choose(page)` gives for each page's number.
  template <class Choose>
  [[nodiscard]] ShapeSet waiting(Choose choose) const {
    ShapeSet shapes;
    for (std::size_t page = 0; page < pages_.size(); ++page)
      shapes.add(page, choose(page) & pages_[page].waiting);
    return shapes;
  }
  /// The waiting shapes that fit in the room.
  [[nodiscard]] ShapeSet fitting(const Resources& room) const;
  /// The types that every shape needs, apart from those that need nothing.
  [[nodiscard]] TypeSet common_types() const;
  /// The types that can be dominant in a sum of the shapes. One is left out if every shape has as large a
  /// share of a certain other.
  [[nodiscard]] TypeSet deciding_types(const ShareScale& scale) const;

 private:
  [[nodiscard]] std::uint32_t choose_bit(const ShapePage& page, const NamedResources& resources) const;
  void resolve(Shape& shape, const TypeTable& types);

  std::map<ShapeKey, Shape> shapes_;
  std::vector<ShapePage> pages_;
  bool changed_ = false;
};

}  // namespace shoal::placement
