#pragma once

#include "job/job.hpp"
#include "job/parameters.hpp"
#include "job/toml.hpp"

/// The parts of a job file that name users' files.
namespace shoal::job {

/// Reads `{ files = …, format = …, split = … }`.
files::Input read_file_input(const TomlValue& table, const Parameters& parameters);

/// Reads `{ dir = … }` or `{ file = … }`.
JobOutput read_output(const TomlValue& table, const Parameters& parameters, const JobStage& stage);

/// Refuses two outputs at one path, or one inside another.
void check_outputs_apart(const Job& job);

}  // namespace shoal::job
