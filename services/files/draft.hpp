#pragma once

#include <filesystem>
#include <vector>

#include "files/commit.hpp"
#include "files/staging.hpp"

namespace shoal::files {

/// Builds the output from the winners' pieces, at `staging.draft()`. It can be run again from any point.
/// Returns the files that hold data.
std::vector<std::filesystem::path> build_draft(const Publication& publication, const Staging& staging);

/// Opens the draft of a file for writing, and makes it if need be.
Fd open_draft(const Staging& staging, const std::string& what);

/// Marks the draft as this publication's, where the file system has extended attributes.
void sign_draft(const Publication& publication, const Staging& staging);

/// Whether the destination is what the publication makes: by its mark, or failing that by its entries and
/// size.
bool matches_destination(const Publication& publication, const Staging& staging);

/// Throws the error for an output whose pieces are not all there.
[[noreturn]] void fail_for_lost_data(const Output& output);

}  // namespace shoal::files
