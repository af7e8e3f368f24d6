#pragma once

#include <string>

namespace shoal {

/// Why the program could not be started, with a remedy where one is known. `error` is the system's number,
/// which for a script often speaks of its interpreter.
std::string explain_start_failure(const std::string& program, int error);

}  // namespace shoal
