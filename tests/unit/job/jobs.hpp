#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "job/job.hpp"
#include "job/plan.hpp"

/// Jobs and plans from text, for the tests of this folder.
namespace shoal::test {

using Names = std::vector<std::string>;

/// A job file with a `[[stage]]` for each text, whose keys are parted by `; `. The first stage is on line 1.
std::string stages(const Names& keys);

/// Reads the text as `job.toml`.
job::Job job_of(std::string_view text, const Names& settings = {});

/// Plans with four operators: `map`, `generate` (no input), `tally` (a combiner) and `order` (by range);
/// and the gang operator `walk`, of `edges` and perhaps `vertices`.
job::Plan plan_of(std::string_view text, bool overwrite = false);

/// The message with which reading or planning refuses the text.
std::string refusal_of(std::string_view text, const Names& settings = {});

Names names_of(const job::Plan& plan);

/// Each step's operator, or `command`.
Names steps_of(const job::Stage& stage);

const job::Chain& chain_of(const job::Stage& stage);
const std::vector<job::BlockInput>& inputs_of(const job::Stage& stage);

}  // namespace shoal::test
