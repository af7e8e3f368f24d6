#pragma once

#include "files/view_spec.hpp"
#include "job/parameters.hpp"
#include "job/toml.hpp"

/// Each reads the `view` or `views` of a table that names files, and refuses a view that is impossible.
namespace shoal::job {

files::Views read_input_views(const TomlValue& table, const Parameters& parameters);

/// It also refuses views that overlap.
files::Views read_output_views(const TomlValue& table, const Parameters& parameters);

}  // namespace shoal::job
