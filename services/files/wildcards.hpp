#pragma once

#include <string>
#include <string_view>

/// What one part of a pattern, between two slashes, makes of one name.
namespace shoal::files {

inline bool has_wildcards(std::string_view part) {
  return part.find_first_of("*?[\\") != std::string_view::npos;
}

/// A folder's files and `**` leave these out.
inline bool is_hidden(std::string_view name) { return name.starts_with('.') || name.starts_with('_'); }

bool name_matches(const std::string& part, const char* name);

}  // namespace shoal::files
