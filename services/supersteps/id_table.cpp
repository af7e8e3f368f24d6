#include "supersteps/id_table.hpp"

#include <bit>
#include <numeric>
#include <utility>

#include "shoal/large_vector.hpp"

namespace shoal::supersteps {

IdTable::IdTable(IdRange range, std::uint64_t mentions)
    : least_(range.least), greatest_offset_(offset_of(range.greatest)) {
  // The array then takes no more memory than the mentions themselves.
  if (range.least <= range.greatest && greatest_offset_ / 2 < mentions) {
    direct_ = Array<std::uint32_t>::zeroed(greatest_offset_ + 1);
  }
}

template <class Id>
void IdTable::fetch_ahead(std::span<const Id> ids, std::size_t at) const {
  __builtin_prefetch(&slots_[hash_of(ids[std::min(at + 24, ids.size() - 1)]) & (slots_.size() - 1)]);
}

template <class Id, class Visit>
void IdTable::for_each_entry(std::span<const Id> ids, Visit visit) const {
  constexpr std::size_t ahead = 64;
  std::uint32_t* const entries = direct_.data();
  const std::int64_t least = least_;
  for (std::size_t at = 0; at < ids.size(); ++at) {
    if (at + ahead < ids.size()) __builtin_prefetch(entries + (ids[at + ahead] - least));
    visit(entries[ids[at] - least]);
  }
}

template <class Id>
void IdTable::add(std::span<const std::type_identity_t<Id>> ids) {
  if (direct_.size() != 0) {
    for_each_entry(ids, [](std::uint32_t& entry) { entry = 1; });
    return;
  }
  for (std::size_t at = 0; at < ids.size(); ++at) {
    fetch_ahead(ids, at);
    if (Slot& slot = slot_of(ids[at]); slot.entry == 0) {
      slot = {ids[at], 1};
      if (++hashed_ > slots_.size() / 2) grow();
    }
  }
}

template <class Id>
void IdTable::find_all(std::span<const std::type_identity_t<Id>> ids, std::uint32_t* numbers) const {
  if (direct_.size() != 0) {
    for_each_entry(ids, [&](std::uint32_t entry) { *numbers++ = entry - 1; });
    return;
  }
  for (std::size_t at = 0; at < ids.size(); ++at) {
    fetch_ahead(ids, at);
    numbers[at] = slot_of(ids[at]).entry - 1;
  }
}

template void IdTable::add<std::int64_t>(std::span<const std::int64_t>);
template void IdTable::add<std::uint32_t>(std::span<const std::uint32_t>);
template void IdTable::find_all<std::int64_t>(std::span<const std::int64_t>, std::uint32_t*) const;
template void IdTable::find_all<std::uint32_t>(std::span<const std::uint32_t>, std::uint32_t*) const;

std::vector<std::int64_t> IdTable::sorted() const {
  if (direct_.size() == 0) return sorted_slots();
  auto ids =
      large_vector<std::int64_t>(direct_.size() - static_cast<std::size_t>(std::ranges::count(direct_, 0U)));
  // With no branch, since a rank knows the others' ids in no pattern.
  for (std::size_t offset = 0, count = 0; count < ids.size(); ++offset) {
    ids[count] = least_ + static_cast<std::int64_t>(offset);
    count += direct_[offset] != 0 ? 1 : 0;
  }
  return ids;
}

/// Dealing the ids into even parts of their range leaves little to compare, unless they are bunched.
std::vector<std::int64_t> IdTable::sorted_slots() const {
  const Array<std::int64_t> found(hashed_ + 1);
  std::size_t count = 0;
  for (const Slot& slot : slots_) {
    found[count] = slot.id;
    count += slot.entry != 0 ? 1 : 0;
  }
  const std::span unsorted(found.data(), count);
  const std::size_t parts = count / 2 + 2;
  const auto shift = std::bit_width(greatest_offset_ / parts);
  auto ends = Array<std::size_t>::zeroed(parts + 1);
  for (const std::int64_t id : unsorted) ++ends[(offset_of(id) >> shift) + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  auto ids = large_vector<std::int64_t>(count);
  for (const std::int64_t id : unsorted) ids[ends[offset_of(id) >> shift]++] = id;
  for (std::size_t begin = 0; const std::size_t end : ends)
    std::sort(ids.data() + std::exchange(begin, end), ids.data() + end);
  return ids;
}

void IdTable::number(std::span<const std::int64_t> order) {
  for (std::uint32_t position = 0; const std::int64_t id : order) {
    fetch_ahead(order, position++);
    if (const auto offset = offset_of(id); offset < direct_.size()) {
      if (direct_[offset] != 0) direct_[offset] = position;
    } else if (Slot& slot = slot_of(id); slot.entry != 0) {
      slot.entry = position;
    }
  }
}

void IdTable::grow() {
  for (const Slot& slot : std::exchange(slots_, Array<Slot>::zeroed(2 * slots_.size()))) {
    if (slot.entry != 0) slot_of(slot.id) = slot;
  }
}

}  // namespace shoal::supersteps
