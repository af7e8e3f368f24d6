#include "placement/shapes.hpp"

#include <bit>
#include <limits>

namespace shoal::placement {
namespace {

std::string speciality_of(const NamedResources& resources) {
  for (const auto& [name, amount] : resources) {
    if (amount > 0 && name != "cpu" && name != "memory") return name;
  }
  return {};
}

}  // namespace

void ShapePage::sort() {
  stale = false;
  known_ = labelled_ = timed = gangs = 0;
  TypeSet types = 0;
  needs = ~TypeSet{};
  for (const Shape* shape : shapes) {
    if (shape == nullptr) continue;
    needs &= shape->types;
    types |= shape->types;
    if (shape->known) known_ |= shape->mask();
    if (shape->timed) timed |= shape->mask();
    if (shape->gang) gangs |= shape->mask();
    if (!shape->key->labels.empty()) labelled_ |= shape->mask();
  }

  axes_.clear();
  for (; types != 0; types &= types - 1) {
    Axis& axis = axes_.emplace_back(Axis{.type = static_cast<ResourceType>(std::countr_zero(types))});
    std::map<Amount, ShapeMask> needing{{0, 0}};
    for (const Shape* shape : shapes) {
      if (shape != nullptr) needing[shape->request[axis.type]] |= shape->mask();
    }
    ShapeMask within = 0;
    for (const auto& [amount, mask] : needing) axis.steps.push_back({amount, within |= mask});
    axis.index_steps();
  }
}

void ShapePage::Axis::index_steps() {
  largest = steps.back().amount;
  shift = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(largest) / first_candidate.size()));
  const auto last_within = [&](Amount amount) {
    return static_cast<std::size_t>(std::ranges::upper_bound(steps, amount, {}, &Step::amount) -
                                    steps.begin() - 1);
  };
  for (Amount index = 0; index <= largest >> shift; ++index) {
    const std::size_t first = last_within(index << shift);
    first_candidate[index] = static_cast<std::uint8_t>(first);
    most_candidates =
        std::max(most_candidates, last_within(index << shift | ((Amount{1} << shift) - 1)) - first + 1);
  }
  steps.resize(steps.size() + most_candidates, {.amount = std::numeric_limits<Amount>::max()});
}

ShapeMask ShapePage::fitting(const Resources& room) const {
  ShapeMask mask = known_;
  for (const Axis& axis : axes_) {
    const Amount amount = std::max<Amount>(room[axis.type], 0);
    if (amount >= axis.largest) continue;
    // A binary search with no branch on the data, which a processor could not predict.
    const Step* step = &axis.steps[axis.first_candidate[amount >> axis.shift]];
    for (std::size_t rest = axis.most_candidates; rest > 1; rest -= rest / 2) {
      step += static_cast<std::size_t>(step[rest / 2].amount <= amount) * (rest / 2);
    }
    mask &= step->within;
  }
  return mask;
}

ShapeMask ShapePage::matching(const Labels& labels) const {
  ShapeMask mask = used & ~labelled_;
  for (ShapeMask rest = used & labelled_; rest != 0; rest &= rest - 1) {
    const Shape& shape = *shapes[std::countr_zero(rest)];
    if (has_labels(labels, shape.key->labels)) mask |= shape.mask();
  }
  return mask;
}

bool has_labels(const Labels& node, const Labels& wanted) {
  return std::ranges::all_of(wanted, [&](const auto& label) {
    const auto own = node.find(label.first);
    return own != node.end() && (own->second == label.second || own->second == any_value);
  });
}

Shape& ShapeTable::acquire(const DemandSpec& spec, const TypeTable& types) {
  const auto [entry, is_new] =
      shapes_.try_emplace(ShapeKey{spec.resources, spec.labels, spec.gang, spec.time_limit.has_value()});
  auto& [key, shape] = *entry;
  if (is_new) {
    const auto speciality = speciality_of(spec.resources);
    auto page = std::ranges::find_if(pages_, [&](const ShapePage& other) {
      return other.used != 0 && other.used != all_of_a_page && other.speciality == speciality;
    });
    if (page == pages_.end()) page = std::ranges::find(pages_, ShapeMask{}, &ShapePage::used);
    if (page == pages_.end()) page = pages_.emplace(page);
    page->speciality = speciality;
    shape = {.gang = key.gang,
             .timed = key.timed,
             .page = static_cast<std::uint32_t>(page - pages_.begin()),
             .bit = choose_bit(*page, spec.resources),
             .key = &key};
    page->shapes[shape.bit] = &shape;
    page->used |= shape.mask();
    resolve(shape, types);
  }
  ++shape.demands;
  return shape;
}

/// Where it can, a bit means the same cores and memory on every page. A union over pages then still tells
/// large tasks from small ones.
std::uint32_t ShapeTable::choose_bit(const ShapePage& page, const NamedResources& resources) const {
  const auto size_of = [](const NamedResources& named) {
    return std::pair(amount_of(named, "cpu"), amount_of(named, "memory"));
  };
  const auto size = size_of(resources);
  ShapeMask alike = 0;
  ShapeMask taken = 0;
  for (const auto& [key, shape] : shapes_) {
    if (shape.key == nullptr) continue;
    taken |= shape.mask();
    if (size_of(key.resources) == size) alike |= shape.mask();
  }
  if (const ShapeMask free_here = alike & ~page.used) return std::countr_zero(free_here);
  return std::countr_one(taken == all_of_a_page ? page.used : taken);
}

void ShapeTable::release(Shape& shape) {
  if (--shape.demands > 0) return;
  pages_[shape.page].shapes[shape.bit] = nullptr;
  pages_[shape.page].used &= ~shape.mask();
  shapes_.erase(shapes_.find(*shape.key));
  while (!pages_.empty() && pages_.back().used == 0) pages_.pop_back();
  changed_ = true;
}

void ShapeTable::count_waiting(Shape& shape, bool waits) {
  if (waits ? shape.waiting_demands++ == 0 : --shape.waiting_demands == 0) {
    pages_[shape.page].waiting ^= shape.mask();
  }
}

void ShapeTable::learn(const TypeTable& types) {
  for (auto& [key, shape] : shapes_) {
    if (!shape.known) resolve(shape, types);
  }
}

void ShapeTable::resolve(Shape& shape, const TypeTable& types) {
  const auto request = types.lookup(shape.key->resources);
  shape.known = request.has_value();
  shape.request = request.value_or(Resources{});
  shape.types = shape.request.types();
  changed_ = pages_[shape.page].stale = true;
}

ShapeSet ShapeTable::fitting(const Resources& room) const {
  return waiting([&](std::size_t page) { return pages_[page].fitting(room); });
}

TypeSet ShapeTable::common_types() const {
  TypeSet common = ~TypeSet{};
  for (const auto& [key, shape] : shapes_) {
    if (shape.types != 0) common &= shape.types;
  }
  return common;
}

TypeSet ShapeTable::deciding_types(const ShareScale& scale) const {
  TypeSet deciding = 0;
  for (const auto& [key, shape] : shapes_) deciding |= shape.types;
  const auto has = [&](ResourceType type) { return (deciding >> type & 1) != 0; };
  for (ResourceType type = max_resource_types; type-- > 0;) {
    for (ResourceType other = 0; has(type) && other < max_resource_types; ++other) {
      const auto is_outweighed = [&](const auto& entry) {
        return scale.share(entry.second.request, type) <= scale.share(entry.second.request, other);
      };
      if (other != type && has(other) && std::ranges::all_of(shapes_, is_outweighed)) deciding ^= 1U << type;
    }
  }
  return deciding;
}

}  // namespace shoal::placement
