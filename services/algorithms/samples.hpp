#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "shoal/gang.hpp"
#include "shoal/group.hpp"

namespace shoal::algorithms {

/// One rank's labelled rows, in memory. All ranks have the same features. One of them stands for the bias: it
/// is 1 in each row, or 0 if there is to be none.
class Samples {
 public:
  virtual ~Samples() = default;

  [[nodiscard]] virtual std::uint64_t rows() const = 0;
  [[nodiscard]] virtual std::size_t bias_feature() const = 0;
  [[nodiscard]] virtual std::string name_of(std::size_t feature) const = 0;
  /// For each feature, the sum of its squares.
  [[nodiscard]] virtual const std::vector<double>& squares() const = 0;
  /// Whether the arithmetic is that of `float`.
  [[nodiscard]] virtual bool single_precision() const { return false; }
  /// All that it holds of the input.
  [[nodiscard]] virtual std::vector<ReadMemory> contents() const = 0;

  /// One pass. Returns the sum of log(1 + exp(-y w·x)), and adds its gradient.
  virtual double add_gradient(std::span<const double> weights, std::span<double> gradient) const = 0;
};

// Both are collective.

/// From LIBSVM's lines, `label feature:value …`.
std::unique_ptr<Samples> read_sparse_samples(const Group& group, Input& input, bool bias);

/// From a table or a view. It reads the options `label` and `columns`.
std::unique_ptr<Samples> read_dense_samples(const Group& group, Input& input, bool bias,
                                            const Options& options);

}  // namespace shoal::algorithms
