#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <optional>

#include "base/ids.hpp"
#include "base/system.hpp"
#include "base/time.hpp"

/// Peaks of resident memory, from the kernel's high-water marks. They are 0 where /proc does not tell.
namespace shoal::executor {

/// That of this process, less the pool and what earlier stages have left in its heap.
class OwnPeak {
 public:
  /// Make it before the process changes its account, which takes away its right to clear the mark.
  OwnPeak();

  void begin_lease(StageId stage);
  /// Since the lease began.
  std::uint64_t bytes();
  /// Whether the process was about as small as at first, and cannot have grown since. That is far cheaper to
  /// learn than its size, which would be much of the cost of a tiny lease.
  [[nodiscard]] bool at_rest() const;

 private:
  Fd status_;
  Fd clearing_;
  bool cleared_ = false;
  std::optional<StageId> stage_;
  std::uint64_t first_heap_bytes_ = 0;
  std::uint64_t leftover_bytes_ = 0;
  /// Of the pool and of files, when last read.
  std::uint64_t mapped_bytes_ = 0;
  std::optional<long> faults_at_rest_;
};

/// That of a command's largest process. A child inherits its parent's mark, so what `wait4` says is of use
/// only above the executor's own. For the rest, the processes are looked at while they run.
class CommandPeak {
 public:
  /// Looks if that is due. Returns the milliseconds until it is due again.
  int sample(pid_t command);
  /// Takes what `wait4` has given.
  [[nodiscard]] std::uint64_t bytes(const rusage& usage) const;

 private:
  Duration interval_ = std::chrono::milliseconds(50);
  Time due_ = Time::clock::now() + interval_;
  std::uint64_t sampled_bytes_ = 0;
};

}  // namespace shoal::executor
