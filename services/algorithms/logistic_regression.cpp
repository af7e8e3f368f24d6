#include "algorithms/logistic_regression.hpp"

#include <algorithm>
#include <cmath>

namespace shoal::algorithms {

Minimum fit_logistic(const Group& group, const Loss& loss, double c, std::uint64_t most_iterations,
                     Checkpoints& checkpoints) {
  Objective objective{.curvatures = loss.squares, .tolerance = loss.single_precision ? 1e-12 : 1e-16};
  group.all_reduce(objective.curvatures, Reduce::sum);
  for (double& curvature : objective.curvatures) {
    curvature = 1 + c * curvature / 4;
    if (!std::isfinite(curvature))
      throw Error(Fault::failed, "c times a feature's squares overflows; scale them down");
  }

  // The loss travels after the gradient, so that a pass needs one reduction.
  std::vector<double> sums(objective.curvatures.size() + 1);
  objective.evaluate = [&](std::span<const double> weights, std::span<double> gradient) {
    std::ranges::fill(sums, 0);
    sums.back() = loss.add_gradient(weights, std::span(sums).first(weights.size()));
    group.all_reduce(sums, Reduce::sum);
    double value = c * sums.back();
    for (std::size_t i = 0; i < weights.size(); ++i) {
      gradient[i] = weights[i] + c * sums[i];
      value += weights[i] * weights[i] / 2;
    }
    return value;
  };
  return minimise(objective, most_iterations, checkpoints);
}

}  // namespace shoal::algorithms
