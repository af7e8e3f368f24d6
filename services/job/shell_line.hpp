#pragma once

#include <string_view>

namespace shoal::job {

/// Whether status 141 from this line can be taken for a harmless broken pipe, as in `yes | head -1`. Under
/// pipefail it may also have made bash skip commands. The scan is no parser, and says no when in doubt.
bool broken_pipe_is_harmless(std::string_view line);

}  // namespace shoal::job
