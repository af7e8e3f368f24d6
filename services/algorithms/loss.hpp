#pragma once

#include <functional>
#include <span>
#include <vector>

#include "shoal/group.hpp"
#include "shoal/samples.hpp"

namespace shoal::algorithms {

/// The logistic loss of one rank's samples, which must outlive it.
struct Loss {
  /// One pass. Returns the sum of log(1 + exp(-y w·x)), and adds its gradient.
  std::function<double(std::span<const double> weights, std::span<double> gradient)> add_gradient;
  /// For each feature, the sum of its squares.
  std::vector<double> squares;
  /// Whether the arithmetic is that of `float`.
  bool single_precision = false;
};

Loss loss_of(const Group& group, const Samples& samples);

}  // namespace shoal::algorithms
