#include "algorithms/loss.hpp"

#include <algorithm>
#include <cmath>

#include "algorithms/dense_kernels.hpp"

namespace shoal::algorithms {
namespace {

Loss loss_of_rows(const Group& /*group*/, const Samples& samples, Samples::Sparse rows) {
  Loss loss{.squares = std::vector<double>(samples.features)};
  for (std::size_t i = 0; i < rows.values.size(); ++i)
    loss.squares[rows.features[i]] += rows.values[i] * rows.values[i];
  loss.add_gradient = [rows, signs = samples.signs](std::span<const double> weights,
                                                    std::span<double> gradient) {
    const auto [starts, features, values] = rows;
    double total = 0;
    for (std::size_t row = 0; row < signs.size(); ++row) {
      double margin = 0;
      for (auto i = starts[row]; i < starts[row + 1]; ++i) margin += values[i] * weights[features[i]];
      margin *= signs[row];
      const double odds = std::exp(-std::abs(margin));
      total += std::log1p(odds) - std::min(margin, 0.0);
      const double slope = -signs[row] * (margin < 0 ? 1 : odds) / (1 + odds);
      for (auto i = starts[row]; i < starts[row + 1]; ++i) gradient[features[i]] += slope * values[i];
    }
    return total;
  };
  return loss;
}

/// Sums in the rows' own precision are kept short, and then added to ones in double precision.
template <class Number>
class DenseLoss {
  static constexpr std::size_t rows_a_sum = 512;
  static_assert(Samples::padding_rows >= 2 * rows_a_block);

 public:
  DenseLoss(const Group& group, const Samples& samples, Samples::Dense<Number> rows)
      : rows_(rows),
        width_(samples.features),
        signs_(samples.signs.begin(), samples.signs.end()),
        weights_(group.allocate<Number>(width_ + rows_a_block)),
        sums_(group.allocate<Number>(width_ + rows_a_block)) {
    signs_.resize((signs_.size() + rows_a_block - 1) / rows_a_block * rows_a_block);
    std::ranges::fill(weights_, 0);
    std::ranges::fill(sums_, 0);
  }

  std::vector<double> squares() {
    std::vector<double> squares(width_);
    for (std::size_t at = 0; at < rows_.size(); at += rows_a_sum * width_) {
      kernels_.add_squares(rows_.subspan(at, std::min(rows_a_sum * width_, rows_.size() - at)), width_,
                           sums_.data());
      drain_sums(squares);
    }
    return squares;
  }

  double add_gradient(std::span<const double> weights, std::span<double> gradient) {
    std::ranges::transform(weights, weights_.begin(),
                           [](double weight) { return static_cast<Number>(weight); });
    const DensePass<Number> pass{rows_.data(), signs_, width_, weights_.data(), sums_.data()};
    double total = 0;
    for (std::size_t row = 0; row < signs_.size(); row += rows_a_sum) {
      total += kernels_.add_gradient(pass, row, std::min(row + rows_a_sum, signs_.size()));
      drain_sums(gradient);
    }
    return total;
  }

 private:
  void drain_sums(std::span<double> into) {
    for (std::size_t column = 0; column < width_; ++column) into[column] += sums_[column];
    std::ranges::fill(sums_, 0);
  }

  const DenseKernels<Number>& kernels_ = supported_dense_kernels<Number>().front();
  Samples::Dense<Number> rows_;
  std::size_t width_;
  std::vector<Number> signs_;
  // From the pool, which aligns them to cache lines.
  PoolBuffer<Number> weights_;
  PoolBuffer<Number> sums_;  ///< Zero between calls.
};

template <class Number>
Loss loss_of_rows(const Group& group, const Samples& samples, Samples::Dense<Number> rows) {
  const auto dense = std::make_shared<DenseLoss<Number>>(group, samples, rows);
  return {
      .add_gradient = [dense](auto weights, auto gradient) { return dense->add_gradient(weights, gradient); },
      .squares = dense->squares(),
      .single_precision = sizeof(Number) == sizeof(float)};
}

}  // namespace

Loss loss_of(const Group& group, const Samples& samples) {
  return std::visit([&](auto rows) { return loss_of_rows(group, samples, rows); }, samples.rows);
}

}  // namespace shoal::algorithms
