#pragma once

namespace shoal::actors {

/// The scheduler and a worker each beat this often in a `worker_timeout`, and give the other up after as many
/// silent beats. Counting beats, not time, keeps a process that was itself frozen from blaming its peers.
inline constexpr int beats_per_timeout = 4;

}  // namespace shoal::actors
