#pragma once

#include <array>
#include <cassert>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/ids.hpp"

namespace shoal::placement {

/// Objects with small ids and stable addresses. The id freed last is used first, while its memory is warm.
template <class Id, class T>
class Pool {
 public:
  /// The new object is `T{}`.
  Id add() {
    if (unused_.empty()) {
      if (live_.size() % page_size == 0) pages_.push_back(std::make_unique<Page>());
      unused_.push_back(static_cast<Id>(live_.size()));
      live_.push_back(false);
    }
    const Id id = unused_.back();
    unused_.pop_back();
    live_[raw(id)] = true;
    return id;
  }

  void remove(Id id) {
    (*this)[id] = T{};
    live_[raw(id)] = false;
    unused_.push_back(id);
  }

  T& operator[](Id id) { return at(id); }
  const T& operator[](Id id) const { return at(id); }

  /// Where the object with an id that was once given out is, or was.
  [[nodiscard]] const void* address(Id id) const {
    return &(*pages_[raw(id) / page_size])[raw(id) % page_size];
  }

  [[nodiscard]] std::size_t size() const { return live_.size() - unused_.size(); }

  /// Calls `visit(id, object)` in the order of the ids.
  template <class Visit>
  void each(Visit visit) {
    for (std::uint32_t index = 0; index < live_.size(); ++index) {
      if (live_[index]) visit(Id{index}, at(Id{index}));
    }
  }
  template <class Visit>
  void each(Visit visit) const {
    const_cast<Pool&>(*this).each([&](Id id, const T& object) { visit(id, object); });
  }

 private:
  static constexpr std::size_t page_size = 256;
  using Page = std::array<T, page_size>;

  T& at(Id id) const {
    assert(raw(id) < live_.size() && live_[raw(id)]);
    return (*pages_[raw(id) / page_size])[raw(id) % page_size];
  }

  std::vector<std::unique_ptr<Page>> pages_;
  std::vector<bool> live_;
  std::vector<Id> unused_;
};

}  // namespace shoal::placement
