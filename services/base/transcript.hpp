#pragma once

#include <cstddef>
#include <string>

#include "base/system.hpp"

/// A file in memory for another process to print to. Unlike a pipe, it needs no reader meanwhile.
namespace shoal {

/// It takes only so much, so that a process that prints on and on cannot fill the machine.
inline constexpr std::size_t max_transcript_bytes = std::size_t{4} << 20;

Fd make_transcript();

/// What has been printed to it since it was made or cleared.
std::string read_transcript(int transcript);
void clear_transcript(int transcript);

}  // namespace shoal
