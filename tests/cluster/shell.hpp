#pragma once

#include <string_view>

#include "cluster/site.hpp"

namespace shoal::test {

/// Runs a bash script in the site's working folder, with the program under test first on its PATH. What the
/// script leaves in the background lasts as long as the site.
Outcome run_bash(const Site& site, std::string_view script);

/// What `shoal __complete` offers after the words, without descriptions.
Words candidates_after(const Site& site, Words words);

/// Every command's name, such as `run` or `user add`.
Words command_names(const Site& site);

/// Split at blanks.
Words words_of(std::string_view text);

}  // namespace shoal::test
