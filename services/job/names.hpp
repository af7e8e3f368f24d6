#pragma once

#include <string>
#include <string_view>

/// The names of jobs, stages and queues appear in tables, logs, metrics and plots, so each is a short line of
/// UTF-8 with no control characters.
namespace shoal::job {

inline constexpr std::size_t max_name_bytes = 200;

/// An empty text passes.
bool fits_as_name(std::string_view text, std::size_t max_bytes = max_name_bytes);

/// As much of the text as fits, with `?` for each character that a name may not hold.
std::string as_name(std::string_view text);

}  // namespace shoal::job
