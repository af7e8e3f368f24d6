#pragma once

#include <map>
#include <string>
#include <vector>

namespace shoal::cli {

/// Rows of text in aligned columns. Cells may hold users' text.
class Table {
 public:
  void add(std::vector<std::string> row);
  /// A row with a rule below it. Columns of numbers are then aligned to the right.
  void add_heading(std::vector<std::string> row);
  /// That cell of the last row names a state, which has a colour if standard output shows colours.
  void mark_state(std::size_t column) { state_columns_[rows_.size() - 1] = column; }

  /// One line a row.
  [[nodiscard]] std::string text() const;

 private:
  std::vector<std::vector<std::string>> rows_;
  std::vector<std::size_t> widths_;
  /// Empty without a heading.
  std::vector<bool> numeric_;
  /// By row.
  std::map<std::size_t, std::size_t> state_columns_;
};

}  // namespace shoal::cli
