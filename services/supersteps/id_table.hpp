#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <type_traits>
#include <vector>

#include "supersteps/array.hpp"

namespace shoal::supersteps {

/// The least and the greatest of some ids.
struct IdRange {
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  std::int64_t greatest = std::numeric_limits<std::int64_t>::min();

  void add(std::int64_t id) {
    least = std::min(least, id);
    greatest = std::max(greatest, id);
  }
};

/// Gives small numbers to 64-bit ids: first `add` them all, then `number` them, then `find` them. Ids that
/// lie close together, as in most files, index an array. Others are hashed.
class IdTable {
 public:
  static constexpr std::uint32_t absent = std::numeric_limits<std::uint32_t>::max();

  IdTable() = default;
  /// `range` holds all ids to come, and `mentions` is about how many will be added, with repeats.
  IdTable(IdRange range, std::uint64_t mentions);

  /// Here and below, `Id` is `int64_t` or `uint32_t`.
  template <class Id = std::int64_t>
  void add(std::span<const std::type_identity_t<Id>> ids);

  /// Those that were added, in ascending order.
  [[nodiscard]] std::vector<std::int64_t> sorted() const;

  /// Gives each of the added ids its position in `order`, which has fewer than `absent`.
  void number(std::span<const std::int64_t> order);

  [[nodiscard]] std::uint32_t find(std::int64_t id) const {
    if (const auto offset = offset_of(id); offset < direct_.size()) return direct_[offset] - 1;
    return slot_of(id).entry - 1;
  }

  /// Of ids within the range. Before `number`, it tells only which are `absent`.
  template <class Id = std::int64_t>
  void find_all(std::span<const std::type_identity_t<Id>> ids, std::uint32_t* numbers) const;

 private:
  struct Slot {
    std::int64_t id;
    std::uint32_t entry;
  };

  [[nodiscard]] std::uint64_t offset_of(std::int64_t id) const {
    return static_cast<std::uint64_t>(id) - static_cast<std::uint64_t>(least_);
  }

  static std::uint64_t hash_of(std::int64_t id) {
    constexpr std::uint64_t odd = 0x9E3779B97F4A7C15;
    const std::uint64_t mixed = static_cast<std::uint64_t>(id) * odd;
    return (mixed ^ mixed >> 32) * odd >> 28;
  }

  [[nodiscard]] Slot& slot_of(std::int64_t id) const {
    for (std::uint64_t hash = hash_of(id);; ++hash) {
      Slot& slot = slots_[hash & (slots_.size() - 1)];
      if (slot.entry == 0 || slot.id == id) return slot;
    }
  }

  /// Fetches the slot of an id some way after `ids[at]`.
  template <class Id>
  void fetch_ahead(std::span<const Id> ids, std::size_t at) const;
  /// Calls `visit` with each id's entry in the array.
  template <class Id, class Visit>
  void for_each_entry(std::span<const Id> ids, Visit visit) const;
  void grow();
  [[nodiscard]] std::vector<std::int64_t> sorted_slots() const;

  std::int64_t least_ = 0;
  std::uint64_t greatest_offset_ = 0;
  // An entry is the number plus 1, so that zeroed memory is empty.
  Array<std::uint32_t> direct_;
  Array<Slot> slots_ = Array<Slot>::zeroed(16);
  std::size_t hashed_ = 0;
};

}  // namespace shoal::supersteps
