#pragma once

#include <chrono>

namespace shoal {

using Duration = std::chrono::nanoseconds;

/// A moment on the monotonic clock, or on the simulator's. Cores are told the time; they never read it.
using Time = std::chrono::steady_clock::time_point;

inline double to_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

}  // namespace shoal
