#pragma once

#include "base/time.hpp"

/// Moments as other machines and later runs can understand them: the time since the Unix epoch.
namespace shoal {

inline Duration unix_now() { return std::chrono::system_clock::now().time_since_epoch(); }

inline Duration to_unix(Time moment) { return unix_now() - (Time::clock::now() - moment); }

inline Time from_unix(Duration moment) { return Time::clock::now() - (unix_now() - moment); }

}  // namespace shoal
