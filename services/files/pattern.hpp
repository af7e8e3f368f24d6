#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>

#include "files/stamp.hpp"
#include "shoal/error.hpp"

namespace shoal::files {

/// A folder's device and inode, which are the same by whatever path it is reached.
using FolderId = std::pair<std::uint64_t, std::uint64_t>;

/// A regular file that a pattern stands for.
struct Match {
  std::string path;
  FolderId folder;
  Stamp stamp;
};

/// This account may not look where a pattern leads.
class AccessDenied : public Error {
 public:
  using Error::Error;
};

/// Visits the files of a path, folder or glob pattern, in no set order, until `visit` returns false. Throws
/// an `invalid` error if it matches nothing, or something that is neither a regular file nor a folder.
void for_each_match(const std::string& pattern, const std::function<bool(Match)>& visit);

}  // namespace shoal::files
