#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "files/spec.hpp"

namespace shoal::files {

/// One spelling for each place, as far as this account can follow links.
std::filesystem::path place_of(const std::string& path);

/// Whether `inner` is `outer` or lies below it.
bool lies_within(const std::filesystem::path& inner, const std::filesystem::path& outer);

/// What a pattern would match, judged by names, so that the files need not exist yet. It follows links only
/// before the first wildcard.
class Reach {
 public:
  explicit Reach(const std::string& pattern);

  /// The place that the pattern names before its first wildcard.
  [[nodiscard]] const std::filesystem::path& root() const { return root_; }
  [[nodiscard]] bool is_exactly(const std::filesystem::path& place) const {
    return parts_.empty() && root_ == place;
  }

  /// Whether it would match any file of the output. `place` is the output's `place_of`.
  [[nodiscard]] bool takes_in(const Output& output, const std::filesystem::path& place) const;

 private:
  std::filesystem::path root_;
  std::vector<std::string> parts_;  ///< What follows the root.
  bool folders_only_;
};

}  // namespace shoal::files
