#pragma once

#include "fuzz/target.hpp"
#include "job/plan.hpp"

namespace shoal::fuzz {

/// Job files that use every key between them, but for `program`.
Seeds sample_jobs();

/// Requires a valid plan to survive its encoding, and its descriptions to be text.
void check_plan(const job::Plan& plan);

}  // namespace shoal::fuzz
