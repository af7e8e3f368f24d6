#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>

namespace shoal {

/// Such as `1 task` or `2 tasks`.
inline std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace shoal
