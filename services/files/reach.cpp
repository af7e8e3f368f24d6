#include "files/reach.hpp"

#include <algorithm>
#include <span>

#include "files/names.hpp"
#include "files/wildcards.hpp"

namespace shoal::files {
namespace {

using PathParts = std::span<const std::string>;

/// The rules of `for_each_match`, for the file that `names` lead to.
bool leads_to(PathParts parts, PathParts names, bool folders_only) {
  if (parts.empty()) return names.empty() ? !folders_only : std::ranges::none_of(names, is_hidden);
  if (names.empty()) return false;
  if (parts.front() == "**") {
    return leads_to(parts.subspan(1), names, folders_only) ||
           (names.size() > 1 && !is_hidden(names.front()) && leads_to(parts, names.subspan(1), folders_only));
  }
  return (parts.front() == names.front() || name_matches(parts.front(), names.front().c_str())) &&
         leads_to(parts.subspan(1), names.subspan(1), folders_only);
}

}  // namespace

std::filesystem::path place_of(const std::string& path) {
  const auto absolute = std::filesystem::current_path() / path;
  std::error_code error;
  auto place = std::filesystem::weakly_canonical(absolute, error);
  if (error) place = absolute.lexically_normal();
  return place.has_filename() ? place : place.parent_path();
}

bool lies_within(const std::filesystem::path& inner, const std::filesystem::path& outer) {
  return std::ranges::mismatch(outer, inner).in1 == outer.end();
}

Reach::Reach(const std::string& pattern) : root_("."), folders_only_(pattern.ends_with('/')) {
  for (const auto& part : std::filesystem::path(pattern)) {
    std::error_code ignored;
    if (parts_.empty() && (!has_wildcards(part.native()) || std::filesystem::exists(root_ / part, ignored))) {
      root_ /= part;
    } else if (!part.empty() && part != ".") {
      parts_.push_back(part);
    }
  }
  root_ = place_of(root_);
}

bool Reach::takes_in(const Output& output, const std::filesystem::path& place) const {
  const bool is_folder = output.kind == Output::Kind::dir;
  if (lies_within(root_, place)) return is_folder || is_exactly(place);
  if (!lies_within(place, root_)) return false;

  std::vector<std::string> names(std::ranges::mismatch(root_, place).in2, place.end());
  if (!is_folder) return leads_to(parts_, names, folders_only_);
  // The number of parts is not known yet, so the first ones stand for all.
  constexpr std::uint32_t parts_tried = 16;
  names.emplace_back(success_name);
  for (std::uint32_t task = 0; !leads_to(parts_, names, folders_only_); ++task) {
    if (task == parts_tried) return false;
    names.back() = part_name(task, parts_tried, compression_of(output));
  }
  return true;
}

}  // namespace shoal::files
