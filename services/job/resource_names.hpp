#pragma once

#include <string_view>

namespace shoal::job {

/// Throws an `invalid` error for a name such as `cpus` or `mem`. It would count as a type of its own, so a
/// job would wait for it for ever, and an offer of it would change nothing.
void refuse_misnamed_resource(std::string_view name);

}  // namespace shoal::job
