#pragma once

#include "files/commit.hpp"
#include "files/staging.hpp"

namespace shoal::files {

/// Builds the draft of an output with views. Each task has left its elements packed in a private piece, so
/// no attempt can touch another's bytes, and the committer is the one writer of every page. What no view
/// shows is zeros. Throws if a task's elements do not fit its view.
void interleave_pieces(const Publication& publication, const Staging& staging);

}  // namespace shoal::files
