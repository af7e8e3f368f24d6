#pragma once

#include <array>

#include "blocks/frame.hpp"

/// How an executor turns into a user's program. The process stays the same, with its account, its descriptors
/// and its worker's watch on it.
namespace shoal::executor {

/// The stage, the slot and the lease that the program is to start with.
using FirstFrames = std::array<blocks::Frame, 3>;

/// Throws if the stage's program cannot be started.
[[noreturn]] void hand_over(const FirstFrames& frames);

/// In the program.
FirstFrames take_first_frames(const blocks::Arenas& arenas);

}  // namespace shoal::executor
