#pragma once

#include <string>

namespace shoal::test {

/// So many copies of the pattern, each with its number in the place of any `{}`.
inline std::string numbered(std::size_t copies, std::string_view pattern) {
  std::string text;
  const auto gap = pattern.find("{}");
  for (std::size_t number = 0; number < copies; ++number) {
    text += pattern.substr(0, gap);
    if (gap != std::string_view::npos) text.append(std::to_string(number)).append(pattern.substr(gap + 2));
  }
  return text;
}

}  // namespace shoal::test
