#include "supersteps/id_table.hpp"

#include <utility>

namespace shoal::supersteps {

IdTable::IdTable(IdRange range, std::uint64_t mentions) : least_(range.least) {
  // The array then takes no more memory than the mentions themselves.
  if (range.least <= range.greatest && offset_of(range.greatest) / 2 < mentions) {
    direct_ = Array<std::uint32_t>::zeroed(offset_of(range.greatest) + 1);
  }
}

std::vector<std::int64_t> IdTable::sorted() const {
  std::vector<std::int64_t> ids;
  ids.reserve(hashed_ + direct_.size() - static_cast<std::size_t>(std::ranges::count(direct_, 0U)));
  for (const Slot& slot : slots_) {
    if (slot.entry != 0) ids.push_back(slot.id);
  }
  std::ranges::sort(ids);
  for (std::size_t offset = 0; offset < direct_.size(); ++offset) {
    if (direct_[offset] != 0) ids.push_back(least_ + static_cast<std::int64_t>(offset));
  }
  return ids;
}

void IdTable::number(std::span<const std::int64_t> order) {
  for (std::uint32_t position = 0; const std::int64_t id : order) {
    ++position;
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
