#pragma once

#include <bit>

#include "resources/resources.hpp"

namespace shoal {

/// Measures amounts as fractions of a whole, such as a cluster's capacity.
class ShareScale {
 public:
  ShareScale() = default;
  explicit ShareScale(const Resources& whole) : types_(whole.types()) {
    for (ResourceType type = 0; type < max_resource_types; ++type) {
      if (whole[type] > 0) inverse_[type] = 1 / static_cast<double>(whole[type]);
    }
  }

  [[nodiscard]] double share(const Resources& part, ResourceType type) const {
    return static_cast<double>(part[type]) * inverse_[type];
  }

  /// The largest fraction that `part` has of any type in `among`. Types that the whole lacks do not count.
  [[nodiscard]] double dominant(const Resources& part, TypeSet among = ~TypeSet{}) const {
    double largest = 0;
    for (TypeSet rest = among & types_; rest != 0; rest &= rest - 1) {
      largest = std::max(largest, share(part, static_cast<ResourceType>(std::countr_zero(rest))));
    }
    return largest;
  }

 private:
  TypeSet types_ = 0;
  std::array<double, max_resource_types> inverse_{};
};

}  // namespace shoal
