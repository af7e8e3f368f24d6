#pragma once

#include <cstddef>
#include <span>

namespace shoal::algorithms {

/// The rows that a pass takes at once. No vector has more lanes.
inline constexpr std::size_t rows_a_block = 16;

template <class Number>
struct DensePass {
  const Number* rows;  ///< What follows them is finite.
  /// For each row 1 or -1, or 0 to leave it out. There is a multiple of `rows_a_block`.
  std::span<const Number> signs;
  std::size_t width;
  const Number* weights;  ///< What follows them is 0.
  Number* sums;
};

/// Vector code for rows of `width` numbers that follow one another. `rows_a_block` more numbers can be read
/// after the rows, and read or written after each array that has one for each column.
template <class Number>
struct DenseKernels {
  /// Adds the square of each number to its column's sum.
  void (*add_squares)(std::span<const Number> rows, std::size_t width, Number* sums);

  /// Does a part of the pass, from `first` to `end` of as many as there are rows, both multiples of
  /// `rows_a_block`. Returns that part's logistic loss, and adds its gradient to the sums.
  double (*add_gradient)(const DensePass<Number>& pass, std::size_t first, std::size_t end);
};

/// Those that this processor runs, fastest first.
template <class Number>
std::span<const DenseKernels<Number>> supported_dense_kernels();

}  // namespace shoal::algorithms
