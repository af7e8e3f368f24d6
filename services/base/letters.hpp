#pragma once

#include <string>
#include <string_view>

namespace shoal {

/// Changes only ASCII letters.
inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& byte : lower) {
    if (byte >= 'A' && byte <= 'Z') byte += 'a' - 'A';
  }
  return lower;
}

}  // namespace shoal
