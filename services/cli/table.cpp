#include "cli/table.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "cli/print.hpp"
#include "cli/terminal.hpp"

namespace shoal::cli {
namespace {

Colour colour_of_state(std::string_view state) {
  if (state == "succeeded" || state == "up") return Colour::green;
  if (state == "failed" || state == "lost") return Colour::red;
  if (state == "cancelled" || state == "draining" || state == "drained") return Colour::yellow;
  return state == "running" ? Colour::cyan : Colour::none;
}

}  // namespace

void Table::add(std::vector<std::string> row) {
  widths_.resize(std::max(widths_.size(), row.size()));
  for (std::size_t column = 0; column < row.size(); ++column) {
    const auto& cell = row[column] = on_one_line(row[column]);
    widths_[column] = std::max(widths_[column], width_of(cell));
    if (column < numeric_.size() && cell.find_first_not_of("-.0123456789e+") != std::string::npos)
      numeric_[column] = false;
  }
  rows_.push_back(std::move(row));
}

void Table::add_heading(std::vector<std::string> row) {
  add(std::move(row));
  numeric_.assign(widths_.size(), true);
}

std::string Table::text() const {
  constexpr std::size_t gap = 2;
  const bool on_terminal = can_move_cursor(STDOUT_FILENO);
  std::string text;
  for (const auto& row : rows_) {
    const auto state = state_columns_.find(&row - rows_.data());
    std::size_t padding = 0;
    for (std::size_t column = 0; column < row.size(); ++column) {
      auto spare = widths_[column] - width_of(row[column]);
      if (column < numeric_.size() && numeric_[column]) padding += std::exchange(spare, 0);
      if (!row[column].empty()) text.append(std::exchange(padding, 0), ' ');
      if (on_terminal && state != state_columns_.end() && state->second == column) {
        text += paint(row[column], colour_of_state(row[column]), STDOUT_FILENO);
      } else {
        text += row[column];
      }
      padding += spare + gap;
    }
    text += '\n';
    if (numeric_.empty() || &row != rows_.data()) continue;
    for (const auto width : widths_) text.append(width, '-').append(gap, ' ');
    text.replace(text.size() - gap, gap, "\n");
  }
  return text;
}

}  // namespace shoal::cli
