#pragma once

#include <span>
#include <string>

namespace shoal::cli {

/// Answers `shoal __complete WORD...`, where the last word is the one being typed, from what the commands
/// declare. The first line is `KIND<TAB>START`, where START is the part of that word that is settled, such as
/// `--format=`. The shell completes the rest itself if KIND is `files`, `folders` or `programs`. For `words`,
/// lines of `CANDIDATE<TAB>DESCRIPTION` follow.
void print_candidates(std::span<const std::string> words);

}  // namespace shoal::cli
