#include "algorithms/dense_kernels.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <random>
#include <vector>

namespace shoal::algorithms {
namespace {

TEST_CASE_TEMPLATE("each instruction set gives the loss, gradient and squares of the formulas", Number, float,
                   double) {
  constexpr std::size_t count = 3 * rows_a_block;
  const double tolerance = sizeof(Number) == 4 ? 1e-4 : 1e-12;
  std::mt19937_64 random(9);
  std::normal_distribution<Number> normal;
  for (const std::size_t width : {2, 7, 8, 17, 101}) {
    std::vector<Number> rows(count * width + rows_a_block);
    std::vector<Number> weights(width + rows_a_block);
    std::vector<Number> signs(count);
    for (Number& number : rows) number = normal(random);
    for (std::size_t column = 0; column < width; ++column) weights[column] = normal(random);
    for (Number& sign : signs) sign = static_cast<Number>(random() % 3) - 1;
    // Margins whose exponential overflows.
    rows[0] = rows[width] = 2000 / weights[0];
    signs[0] = 1;
    signs[1] = -1;

    double loss = 0;
    std::vector<double> gradient(width);
    std::vector<double> squares(width);
    for (std::size_t row = 0; row < count; ++row) {
      long double margin = 0;
      for (std::size_t column = 0; column < width; ++column)
        margin += signs[row] * rows[row * width + column] * weights[column];
      loss += signs[row] == 0 ? 0 : static_cast<double>(std::log(1 + std::exp(-margin)));
      for (std::size_t column = 0; column < width; ++column) {
        const double value = rows[row * width + column];
        gradient[column] -= static_cast<double>(signs[row] * value / (1 + std::exp(margin)));
        squares[column] += value * value;
      }
    }

    for (const auto& kernels : supported_dense_kernels<Number>()) {
      std::vector<Number> found(width + rows_a_block);
      std::vector<Number> found_squares = found;
      CHECK(kernels.add_gradient({rows.data(), signs, width, weights.data(), found.data()}, 0, count) ==
            doctest::Approx(loss).epsilon(tolerance));
      kernels.add_squares({rows.data(), count * width}, width, found_squares.data());
      for (std::size_t column = 0; column < width; ++column) {
        CHECK(found[column] == doctest::Approx(gradient[column]).epsilon(tolerance));
        CHECK(found_squares[column] == doctest::Approx(squares[column]).epsilon(tolerance));
      }
    }
  }
}

}  // namespace
}  // namespace shoal::algorithms
