#include "algorithms/minimise.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace shoal::algorithms {
namespace {

using Vector = std::vector<double>;

double dot(std::span<const double> left, std::span<const double> right) {
  return std::transform_reduce(left.begin(), left.end(), right.begin(), 0.0);
}

void add_scaled(std::span<double> to, double scale, std::span<const double> other) {
  for (std::size_t i = 0; i < to.size(); ++i) to[i] += scale * other[i];
}

struct Position {
  Vector point;
  Vector gradient;
  double value = 0;
};

/// The latest steps and the changes in the gradient that they made, which stand for the inverse Hessian.
class History {
 public:
  History(const Vector& curvatures, Checkpoints& checkpoints)
      : curvatures_(curvatures),
        size_(curvatures.size()),
        // A long history copes with ill-conditioned features, and costs little where there are few.
        capacity_(std::clamp<std::size_t>((1 << 18) / (size_ + 1), 8, 200)) {
    checkpoints.keep(pairs_);
    checkpoints.keep(products_);
    checkpoints.keep(count_);
  }

  void add(const Position& from, const Position& to) {
    double product = 0;
    for (std::size_t i = 0; i < size_; ++i)
      product += (to.point[i] - from.point[i]) * (to.gradient[i] - from.gradient[i]);
    if (product <= 0) return;
    const std::size_t slot = count_++ % capacity_;
    products_.resize(std::min<std::size_t>(count_, capacity_));
    pairs_.resize(2 * size_ * products_.size());
    products_[slot] = product;
    std::ranges::transform(to.point, from.point, step(slot).begin(), std::minus());
    std::ranges::transform(to.gradient, from.gradient, change(slot).begin(), std::minus());
  }

  Vector direction(const Vector& gradient) {
    Vector direction(size_);
    add_scaled(direction, -1, gradient);
    Vector shares(products_.size());
    for (std::size_t age = 0; age < shares.size(); ++age) {
      const std::size_t slot = slot_of(age);
      shares[age] = dot(step(slot), direction) / products_[slot];
      add_scaled(direction, -shares[age], change(slot));
    }
    const double scale = latest_scale();
    for (std::size_t i = 0; i < size_; ++i) direction[i] *= scale / curvatures_[i];
    for (std::size_t age = shares.size(); age-- > 0;) {
      const std::size_t slot = slot_of(age);
      add_scaled(direction, shares[age] - dot(change(slot), direction) / products_[slot], step(slot));
    }
    return direction;
  }

 private:
  [[nodiscard]] std::size_t slot_of(std::size_t age) const { return (count_ - 1 - age) % capacity_; }
  std::span<double> step(std::size_t slot) { return {pairs_.data() + 2 * slot * size_, size_}; }
  std::span<double> change(std::size_t slot) { return {pairs_.data() + (2 * slot + 1) * size_, size_}; }

  /// By how much the guessed curvatures were off along the latest step.
  double latest_scale() {
    if (count_ == 0) return 1;
    const auto latest = change(slot_of(0));
    double square = 0;
    for (std::size_t i = 0; i < size_; ++i) square += latest[i] * latest[i] / curvatures_[i];
    return products_[slot_of(0)] / square;
  }

  const Vector& curvatures_;
  std::size_t size_;
  std::size_t capacity_;
  Vector pairs_;
  Vector products_;
  std::uint64_t count_ = 0;
};

/// Finds a step that meets Wolfe's conditions. Near the minimum rounding hides any decrease in the value, so
/// the slope may vouch for it. False if rounding hides that too.
template <class Evaluate>
bool search_line(const Position& from, const Vector& direction, Position& to, Evaluate evaluate) {
  constexpr int most_tries = 30;
  constexpr double flatter = 0.9;
  struct Bound {
    double length;
    double slope;
  };
  const double slope = dot(from.gradient, direction);
  Bound low{0, slope};
  Bound high{std::numeric_limits<double>::infinity(), 0};
  double length = 1;
  for (int tries = 0; tries < most_tries; ++tries) {
    to.point = from.point;
    add_scaled(to.point, length, direction);
    evaluate(to);
    const double new_slope = dot(to.gradient, direction);
    const bool decreases = to.value <= from.value + 1e-4 * length * slope ||
                           (to.value <= from.value * (1 + 1e-6) && new_slope <= -flatter * slope);
    if (decreases && new_slope >= flatter * slope) return true;
    (decreases ? low : high) = {length, new_slope};
    const double root = low.slope / (low.slope - high.slope);
    const double part = root > 0.1 ? std::min(root, 0.9) : 0.1;
    length = std::isinf(high.length) ? 4 * length : low.length + part * (high.length - low.length);
  }
  return false;
}

}  // namespace

Minimum minimise(const Objective& objective, std::uint64_t most_iterations, Checkpoints& checkpoints) {
  Minimum minimum;
  const auto evaluate = [&](Position& at) {
    at.value = objective.evaluate(at.point, at.gradient);
    ++minimum.evaluations;
  };
  const Vector origin(objective.curvatures.size());
  Position here{origin, origin};
  Position next = here;
  checkpoints.keep(here.point);
  checkpoints.keep(here.gradient);
  checkpoints.keep(here.value);
  History history(objective.curvatures, checkpoints);

  std::uint64_t iteration = checkpoints.resume();
  if (iteration == 0) evaluate(here);
  for (;; checkpoints.reached(++iteration)) {
    const Vector direction = history.direction(here.gradient);
    minimum.converged = -dot(here.gradient, direction) <= objective.tolerance * here.value;
    if (minimum.converged || iteration >= most_iterations) break;
    minimum.converged = !search_line(here, direction, next, evaluate);
    if (minimum.converged) break;
    history.add(here, next);
    std::swap(here, next);
  }
  minimum.point = here.point;
  minimum.value = here.value;
  return minimum;
}

}  // namespace shoal::algorithms
