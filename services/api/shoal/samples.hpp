#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <variant>

namespace shoal {

class GangTask;

/// One rank's rows of numbers in memory, each in one of two classes. All ranks have the same features. It is
/// an immutable value that is cheap to copy.
struct Samples {
  /// Row `r` has the entries from `starts[r]` to `starts[r + 1]`.
  struct Sparse {
    std::span<const std::uint64_t> starts;
    std::span<const std::uint32_t> features;
    std::span<const double> values;
  };

  /// Row after row. This many rows of zeros can be read after them, so that vector code needs no scalar tail.
  static constexpr std::size_t padding_rows = 32;
  template <class Number>
  using Dense = std::span<const Number>;

  /// For each row 1 if it has the greater of the two labels, and otherwise -1.
  std::span<const signed char> signs;
  /// Views of `float32`, or of integers that it holds exactly, give `float`.
  std::variant<Sparse, Dense<float>, Dense<double>> rows;
  /// They are numbered from 0, and the bias is among them.
  std::size_t features = 0;
  std::size_t bias_feature = 0;
  /// What the input calls any other feature.
  std::function<std::string(std::size_t feature)> name_of;

  std::shared_ptr<const void> storage;
};

/// Collective. Reads the task's input, which is LIBSVM's lines, a table or a view, and rejects a malformed
/// record with its file and line. It follows the options `label` and `columns`. The bias feature is 1 in each
/// row, or 0 if there is to be no `bias`.
Samples read_samples(GangTask& task, bool bias);

}  // namespace shoal
