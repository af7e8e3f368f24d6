#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "shoal/checkpoints.hpp"

namespace shoal::algorithms {

/// A smooth, convex function that is never negative.
struct Objective {
  /// Returns the value at a point, and fills in the gradient. Each rank must get the same bits.
  std::function<double(std::span<const double> point, std::span<double> gradient)> evaluate;
  /// A guess at each second derivative, which makes the units of the coordinates not matter.
  std::vector<double> curvatures;
  /// The search ends once it expects to gain less than this part of the value.
  double tolerance = 1e-16;
};

struct Minimum {
  std::vector<double> point;
  double value = 0;
  /// By this call, and so not those before a checkpoint that it resumed from.
  std::uint64_t evaluations = 0;
  bool converged = false;
};

/// L-BFGS from the origin. All ranks take the same steps, so it is collective if `evaluate` is.
Minimum minimise(const Objective& objective, std::uint64_t most_iterations, Checkpoints& checkpoints);

}  // namespace shoal::algorithms
