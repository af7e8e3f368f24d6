#pragma once

#include <fmt/core.h>

#include <utility>

#include "shoal/error.hpp"

namespace shoal {

/// Throws an `Error` with a formatted message. Messages start in lower case and have no final full stop.
template <class... Args>
[[noreturn]] void fail(Fault fault, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fault, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace shoal
