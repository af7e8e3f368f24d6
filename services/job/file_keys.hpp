#pragma once

#include "job/job.hpp"
#include "job/parameters.hpp"
#include "job/toml.hpp"

/// The parts of a job file that name users' files.
namespace shoal::job {

/// Refuses what only a shell or a browser would take for a path.
std::string read_path(const TomlValue& value, const Parameters& parameters);

/// Reads `{ files = …, format = …, split = … }`. `own_formats` are those of the stage's program.
files::Input read_file_input(const TomlValue& table, const Parameters& parameters,
                             std::span<const std::string> own_formats);

/// The extension, if a file's name promises a format or a packing that plain records do not have; or empty.
std::string_view foreign_extension(const std::string& path);

/// Reads `{ dir = … }` or `{ file = … }`.
JobOutput read_output(const TomlValue& table, const Parameters& parameters, const JobStage& stage);

/// Refuses two outputs at one path, or one inside another.
void check_outputs_apart(const Job& job);

}  // namespace shoal::job
