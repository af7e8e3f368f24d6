#pragma once

#include "files/spec.hpp"

/// Checks for a job whose tasks run under this process's account. Each throws an `invalid` error.
namespace shoal::files {

/// It looks at the first thousand files of each pattern, so that a large input is not listed twice.
void require_readable(const Input& input);

void require_writable(const Output& output);

}  // namespace shoal::files
