#pragma once

#include <span>
#include <string_view>

#include "cli/arguments.hpp"

namespace shoal::cli {

struct Command {
  std::string_view group;
  /// One word, or two as in `user add`.
  std::string_view name;
  void (*run)(Arguments&);
  std::string_view summary;
  /// Command lines, parted by LF.
  std::string_view examples;
};

/// In the order of `shoal --help`.
std::span<const Command> all_commands();

/// Null if there is none.
const Command* find_command(std::string_view name);

/// The commands whose names go on after this word, as those of `user` do.
std::vector<const Command*> subcommands_of(std::string_view word);

}  // namespace shoal::cli
