#include "files/permissions.hpp"

#include <unistd.h>

#include "base/system.hpp"
#include "base/text.hpp"
#include "files/pattern.hpp"
#include "files/reach.hpp"

namespace shoal::files {

void require_readable(const Input& input) {
  for (const auto& pattern : input.patterns) {
    for_each_match(pattern, [left = 1000](const Match& match) mutable {
      const auto what = "cannot read " + quote(match.path);
      checked(::access(match.path.c_str(), R_OK), what, Fault::invalid);
      return --left > 0;
    });
  }
}

void require_writable(const Output& output) {
  // Staging, and any missing folders, are made in the nearest one that exists.
  auto folder = place_of(output.path).parent_path();
  while (folder.has_relative_path() && ::access(folder.c_str(), F_OK) < 0) folder = folder.parent_path();
  const auto what = "cannot write " + quote(output.path) + " in the folder " + quote(folder.native());
  checked(::access(folder.c_str(), W_OK | X_OK), what, Fault::invalid);
}

}  // namespace shoal::files
