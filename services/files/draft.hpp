#pragma once

#include <filesystem>
#include <vector>

#include "files/commit.hpp"
#include "files/staging.hpp"

namespace shoal::files {

/// Builds the output from the winners' pieces, at `staging.draft()`. It can be run again from any point.
/// Returns the files that hold data.
std::vector<std::filesystem::path> build_draft(const Publication& publication, const Staging& staging);

/// Whether the destination has the entries and the size that the publication gives it.
bool matches_destination(const Publication& publication, const Staging& staging);

/// Throws the error for an output whose pieces are not all there.
[[noreturn]] void fail_for_lost_data(const Output& output);

}  // namespace shoal::files
