#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "shoal/gang.hpp"
#include "shoal/group.hpp"

namespace shoal::samples {

/// The labels of one rank's rows. There may be two values on all ranks, of which the greater is positive.
class Labels {
 public:
  /// Rejects the record if its label is a third.
  void add(double label, Input& input, std::string_view record) {
    if (values_.empty() || (label != values_.front() && label != values_.back()))
      add_value(label, input, record);
    is_first_.push_back(label == values_.front() ? 1 : 0);
  }

  /// Returns false, and adds none, if it would reject one.
  [[nodiscard]] bool try_to_add(std::span<const double> labels);

  /// Collective. 1 or -1 for each row.
  [[nodiscard]] std::vector<signed char> signs(const Group& group) &&;

 private:
  void add_value(double label, Input& input, std::string_view record);

  std::vector<double> values_;
  std::vector<signed char> is_first_;
};

}  // namespace shoal::samples
