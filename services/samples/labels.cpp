#include "samples/labels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"

namespace shoal::samples {

void Labels::add_value(double label, Input& input, std::string_view record) {
  if (!std::isfinite(label)) input.reject(record, fmt::format("the label is {}", label));
  if (values_.size() == 2) {
    input.reject(record, fmt::format("the label is {}, but there are already two, {} and {}", label,
                                     values_[0], values_[1]));
  }
  values_.push_back(label);
}

bool Labels::try_to_add(std::span<const double> labels) {
  std::vector<double> values = values_;
  for (const double label : labels) {
    if (!values.empty() && (label == values.front() || label == values.back())) continue;
    if (!std::isfinite(label) || values.size() == 2) return false;
    values.push_back(label);
  }
  values_ = std::move(values);
  for (const double label : labels) is_first_.push_back(label == values_.front() ? 1 : 0);
  return true;
}

std::vector<signed char> Labels::signs(const Group& group) && {
  std::vector<double> all = group.borrow_all_gather(values_).joined();
  std::ranges::sort(all);
  all.erase(std::ranges::unique(all).begin(), all.end());
  if (all.size() > 2) {
    fail(Fault::failed, "the rows may have two labels, but they have {}", fmt::join(all, ", "));
  }
  if (values_.empty()) return {};
  const bool first_is_positive = values_.front() > (all.size() == 2 ? all.front() : 0);
  for (signed char& sign : is_first_) sign = (sign != 0) == first_is_positive ? 1 : -1;
  return std::move(is_first_);
}

}  // namespace shoal::samples
