#pragma once

#include <ctime>

#include "base/time.hpp"

namespace shoal {

inline timespec to_timespec(Duration duration) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(duration);
  return {seconds.count(), (duration - seconds).count()};
}

}  // namespace shoal
