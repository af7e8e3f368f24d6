#pragma once

/// Ctrl-C, SIGTERM and SIGHUP for a command that runs a job. They go to a handler and not to a descriptor,
/// because they must also end a write that blocks.
namespace shoal::cli {

/// Takes over, for the calling thread, the signals that `catch_stop_signals` blocked. Call it after the other
/// threads have started. A signal now ends the process at once.
void hear_interrupts();

/// From here on the first signal only makes the returned descriptor readable, and sends standard output to
/// /dev/null. The second ends the process.
int defer_first_interrupt();

bool interrupted();

}  // namespace shoal::cli
