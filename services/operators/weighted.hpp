#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace shoal::operators {

struct Weighted {
  std::string_view text;
  std::uint64_t weight = 0;
};

/// Weighted texts, kept in the form in which samples and boundaries pass between tasks: for each, its weight
/// in eight bytes, its size in four, and its text.
class WeightedList {
 public:
  WeightedList() : WeightedList(std::string_view()) {}
  /// Takes what `bytes` gave.
  explicit WeightedList(std::string_view bytes);

  void add(Weighted item);

  /// Padded.
  [[nodiscard]] std::string_view bytes() const;

  /// The texts are padded, and valid until the list changes. Throws if the bytes are damaged.
  [[nodiscard]] std::vector<Weighted> items() const;

 private:
  /// Ends with the padding.
  std::vector<char> bytes_;
};

}  // namespace shoal::operators
