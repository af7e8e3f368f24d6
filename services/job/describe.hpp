#pragma once

#include <string>

#include "job/plan.hpp"

/// A valid plan as `shoal check` prints it. Each text ends in LF, and users' text in it is escaped.
namespace shoal::job {

std::string describe_text(const Plan& plan);
std::string describe_json(const Plan& plan);
/// For Graphviz. Solid edges carry data; dashed ones only wait.
std::string describe_dot(const Plan& plan);

}  // namespace shoal::job
