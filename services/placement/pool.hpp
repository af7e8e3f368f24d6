#pragma once

#include <array>
#include <cassert>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/ids.hpp"
#include "placement/dense_memory.hpp"
#include "placement/prefetch.hpp"

namespace shoal::placement {

/// Objects with small ids and stable addresses. The id freed last is used first, while its memory is warm.
/// With a `page_size` of 1, each lies beside whatever else was made at that time.
template <class Id, class T, std::size_t page_size>
class Pool {
 public:
  /// The new object is `T{}`.
  Id add() {
    if (unused_.empty()) {
      if (live_.size() % page_size == 0) pages_.push_back(make_dense<Page>());
      unused_.push_back(static_cast<Id>(live_.size()));
      live_.push_back(false);
    }
    const Id id = unused_.back();
    unused_.pop_back();
    if (!unused_.empty()) prefetch(&place_of(unused_.back()), 1);
    live_[raw(id)] = true;
    return id;
  }

  void remove(Id id) {
    T* const object = &at(id);
    std::destroy_at(object);
    std::construct_at(object);
    live_[raw(id)] = false;
    unused_.push_back(id);
  }

  [[gnu::always_inline]] T& operator[](Id id) { return at(id); }
  [[gnu::always_inline]] const T& operator[](Id id) const { return at(id); }

  [[nodiscard, gnu::always_inline]] bool contains(Id id) const {
    return raw(id) < live_.size() && live_[raw(id)];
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
  using Page = std::array<T, page_size>;

  [[gnu::always_inline]] T& at(Id id) const {
    assert(contains(id));
    return place_of(id);
  }
  [[gnu::always_inline]] T& place_of(Id id) const {
    return (*pages_[raw(id) / page_size])[raw(id) % page_size];
  }

  std::vector<DensePointer<Page>> pages_;
  std::vector<bool> live_;
  std::vector<Id> unused_;
};

}  // namespace shoal::placement
