#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "base/units.hpp"
#include "job/job.hpp"

namespace shoal::job {

inline constexpr std::size_t max_job_file_bytes = 16 * mib;
inline constexpr std::size_t max_job_stages = 20'000;
/// For one stage. Each gets a listing of its own, which waits for all that the stage waits for.
inline constexpr int max_file_inputs = 64;

/// Reads a job file. `settings` are the `NAME=VALUE` texts of `--set`. Whatever is wrong is an `invalid`
/// error with the file, the line and the remedy. Operators and the shape of the graph are checked by
/// `make_plan`.
Job read_job(const std::string& path, std::span<const std::string> settings = {});

}  // namespace shoal::job
