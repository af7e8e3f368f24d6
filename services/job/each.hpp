#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "job/plan.hpp"

namespace shoal::job {

/// The plan of `shoal each`: one stage that runs `arguments` once an item, and prints in item order. With no
/// `{}` among them, the item becomes the last argument. With no items, the plan has no stage, and there is
/// nothing to run.
///
/// `separator` ends each item of `input`: NUL, or LF for lines, which may also end in CRLF.
Plan plan_each(std::vector<std::string> arguments, std::string_view input, char separator);

}  // namespace shoal::job
