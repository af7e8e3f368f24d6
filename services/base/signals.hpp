#pragma once

#include "base/system.hpp"

namespace shoal {

/// Returns a descriptor that becomes readable on SIGINT, SIGTERM or SIGHUP, and turns SIGPIPE into EPIPE.
/// Call it before any thread starts, so that all inherit the mask. Under nohup, SIGHUP stays ignored.
Fd catch_stop_signals();

/// Takes one signal from that descriptor, and waits if there is none.
int take_signal(int signals);

}  // namespace shoal
