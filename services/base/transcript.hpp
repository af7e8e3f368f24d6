#pragma once

#include <string>

#include "base/system.hpp"

namespace shoal {

/// A pipe for another process to print to while nobody reads. What does not fit is refused, so the process
/// never waits.
struct Transcript {
  Transcript();

  Fd inlet;
  Fd outlet;
};

/// Takes what lies in a pipe that does not block.
std::string take_waiting_text(int outlet);

/// How much of a process's standard error a message shows.
inline constexpr std::size_t quoted_errors_bytes = 1000;
/// Such as `; its standard error ended:`, with the last few lines below it. Empty for no text.
std::string quote_errors(std::string_view text);

}  // namespace shoal
