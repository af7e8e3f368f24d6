#include "files/listing.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "base/error.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "files/file_list.hpp"
#include "files/layout.hpp"
#include "files/names.hpp"
#include "files/pattern.hpp"

namespace shoal::files {
namespace {

/// Files in /proc, for one, have contents but no size.
void require_truly_empty(const std::string& path) {
  const auto what = "cannot read " + quote(path);
  const Fd file(checked(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), what, Fault::invalid));
  std::array<char, 1> first{};
  if (read_at(file.get(), first, 0, what) != 0) {
    fail(Fault::invalid, "{} has contents but reports a size of 0; copy it to a regular file", quote(path));
  }
}

/// Keeps one match for each entry of a folder. Links to one file are entries of their own, and each is read.
void remove_repeats(std::vector<Match>& matches) {
  const auto entry_of = [](const Match& match) {
    return std::pair(match.folder, std::string_view(match.path).substr(match.path.rfind('/') + 1));
  };
  std::ranges::sort(matches, [&](const Match& a, const Match& b) {
    if (a.stamp.inode != b.stamp.inode) return a.stamp.inode < b.stamp.inode;
    return std::forward_as_tuple(entry_of(a), a.path) < std::forward_as_tuple(entry_of(b), b.path);
  });
  const auto repeats = std::ranges::unique(matches, [&](const Match& a, const Match& b) {
    return a.stamp.inode == b.stamp.inode && entry_of(a) == entry_of(b);
  });
  matches.erase(repeats.begin(), repeats.end());
}

std::vector<Match> find_files(const Input& input) {
  std::vector<Match> matches;
  for (const auto& pattern : input.patterns) {
    for_each_match(pattern, [&](Match match) {
      if (!input.format) require_lines_by_default(match.path);
      if (match.stamp.size_bytes == 0) require_truly_empty(match.path);
      matches.push_back(std::move(match));
      return true;
    });
  }
  remove_repeats(matches);
  // Among others, an empty file would only make an idle task. An empty archive stays, to be found cut short.
  if (matches.size() > 1 && !splits_by_file(input)) {
    std::erase_if(matches, [](const Match& match) {
      return match.stamp.size_bytes == 0 && compression_of(match.path) == Compression::none;
    });
  }
  std::ranges::sort(matches, {}, &Match::path);
  return matches;
}

}  // namespace

void check_input(const Input& input) {
  for (const auto& pattern : input.patterns) {
    try {
      for_each_match(pattern, [&](const Match& match) {
        if (!input.format) require_lines_by_default(match.path);
        return false;
      });
    } catch (const AccessDenied&) {
      continue;
    }
  }
}

Listing list_input(const Input& input, const SplitGoal& goal, std::uint32_t cluster_cores) {
  const auto matches = find_files(input);
  std::vector<Load> loads;
  loads.reserve(matches.size());
  for (const auto& match : matches) loads.push_back(load_of(input, match.path, match.stamp.size_bytes));
  const auto layout = lay_out(loads, input, goal, cluster_cores);
  return {.bytes = encode_file_list(matches, layout),
          .tasks = layout.deal.tasks,
          .total_bytes = layout.total_bytes};
}

}  // namespace shoal::files
