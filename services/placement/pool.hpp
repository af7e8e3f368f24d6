#pragma once

#include <array>
#include <cassert>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/ids.hpp"
#include "placement/dense_memory.hpp"

namespace shoal::placement {

/// Objects with small ids and stable addresses. The id freed last is used first, while its memory is warm.
template <class Id, class T>
class Pool {
 public:
  /// The new object is `T{}`.
  Id add() {
    if (unused_.empty()) {
      if (live_.size() % page_size == 0) pages_.push_back(make_dense<Page>());
      unused_.push_back(static_cast<Id>(live_.size()));
      live_.push_back(0);
    }
    const Id id = unused_.back();
    unused_.pop_back();
    live_[raw(id)] = 1;
    return id;
  }

  void remove(Id id) {
    (*this)[id] = T{};
    live_[raw(id)] = 0;
    unused_.push_back(id);
  }

  [[gnu::always_inline]] T& operator[](Id id) { return at(id); }
  [[gnu::always_inline]] const T& operator[](Id id) const { return at(id); }

  [[nodiscard]] bool contains(Id id) const { return raw(id) < live_.size() && live_[raw(id)] != 0; }
  [[nodiscard]] std::size_t size() const { return live_.size() - unused_.size(); }

  /// Calls `visit(id, object)` in the order of the ids.
  template <class Visit>
  void each(Visit visit) {
    for (std::uint32_t index = 0; index < live_.size(); ++index) {
      if (live_[index] != 0) visit(Id{index}, at(Id{index}));
    }
  }
  template <class Visit>
  void each(Visit visit) const {
    const_cast<Pool&>(*this).each([&](Id id, const T& object) { visit(id, object); });
  }

 private:
  static constexpr std::size_t page_size = 256;
  using Page = std::array<T, page_size>;

  [[gnu::always_inline]] T& at(Id id) const {
    assert(contains(id));
    return (*pages_[raw(id) / page_size])[raw(id) % page_size];
  }

  std::vector<DensePointer<Page>> pages_;
  DenseVector<std::uint8_t> live_;
  std::vector<Id> unused_;
};

}  // namespace shoal::placement
