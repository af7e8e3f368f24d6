#pragma once

#include <string_view>

#include "job/location.hpp"

namespace shoal::job {

/// Of lists and inline tables, and again of the parts of one dotted key.
inline constexpr int max_toml_depth = 16;
/// Counted by the marks that start one: `=`, `,`, `[` and `.`.
inline constexpr std::size_t max_toml_items = 2'000'000;

/// Refuses a text that is past these limits, before it is parsed. toml++ recurses once for each part of a
/// dotted key, and takes a hundred times a small value's size.
void check_toml_limits(std::string_view text, const Location& file);

}  // namespace shoal::job
