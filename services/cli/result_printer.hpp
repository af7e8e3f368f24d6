#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace shoal::cli {

/// Turns a job's standard output into what is printed. It gets the bytes as they come, and after the job's
/// success a `last` call with none.
using ResultFilter = std::function<std::string(std::string_view bytes, bool last)>;

/// From JSON Lines.
ResultFilter as_json_array();
/// From CSV with a header.
ResultFilter as_aligned_table();

}  // namespace shoal::cli
