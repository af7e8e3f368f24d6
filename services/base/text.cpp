#include "base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/letters.hpp"
#include "base/utf8.hpp"

namespace shoal {
namespace {

/// Edits from one text to the other, where swapping two neighbours is one edit.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::vector<std::size_t>> cost(from.size() + 1, std::vector<std::size_t>(to.size() + 1));
  for (std::size_t i = 0; i <= from.size(); ++i) {
    for (std::size_t j = 0; j <= to.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] = std::min(
          {cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost.back().back();
}

}  // namespace

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 300;
  // fmt gets only UTF-8, as some builds of it read past the end of anything else.
  std::string quoted = "\"";
  for (auto rest = text.substr(0, longest); !rest.empty();) {
    const Character first = first_character(rest);
    const auto escaped = first.stray() ? fmt::format(R"("\x{:02x}")", static_cast<unsigned>(first.code))
                                       : fmt::format("{:?}", rest.substr(0, first.bytes));
    quoted.append(escaped, 1, escaped.size() - 2);
    rest.remove_prefix(first.bytes);
  }
  return quoted + (text.size() > longest ? "\"..." : "\"");
}

std::string printable(std::string_view text) {
  std::string safe;
  safe.reserve(text.size());
  while (!text.empty()) {
    // Terminals also obey the second set of controls, in UTF-8 or as single bytes.
    const auto [code, bytes] = first_character(text);
    const bool controls = (code < ' ' && code != '\t' && code != '\n') || (code >= 0x7f && code <= 0x9f);
    safe += controls ? "?" : text.substr(0, bytes);
    text.remove_prefix(bytes);
  }
  return safe;
}

std::string suggest(std::string_view name, std::span<const std::string> known) {
  constexpr std::size_t longest_compared = 64;
  constexpr std::size_t most_listed = 24;
  if (known.empty()) return {};
  const std::string* nearest = nullptr;
  std::size_t bound = std::max<std::size_t>(1, name.size() / 3) + 1;
  for (const auto& candidate : known) {
    if (std::max(name.size(), candidate.size()) > longest_compared) continue;
    const auto distance = edit_distance(lower_case(name), lower_case(candidate));
    if (distance < bound) {
      bound = distance;
      nearest = &candidate;
    }
  }
  if (nearest != nullptr) return fmt::format("; did you mean {}?", quote(*nearest));
  const auto listed = known.first(std::min(known.size(), most_listed));
  return printable(fmt::format("; expected one of: {}{}", fmt::join(listed, ", "),
                               known.size() > most_listed ? ", ..." : ""));
}

}  // namespace shoal
