#pragma once

#include "actors/executor_handle.hpp"
#include "actors/keeper_actor.hpp"
#include "worker/nursery.hpp"

namespace shoal::actors {

/// All that a worker's actor asks of the operating system: its executors' processes, and their pools. Use it
/// on the loop.
class ExecutorHost {
 public:
  virtual ~ExecutorHost() = default;

  /// These two throw if the machine has no room for it.
  virtual std::shared_ptr<blocks::Pool> pool_of(const std::string& account) = 0;
  virtual LinkPtr spawn(const worker::Spawn& spawn, LinkOwner owner, std::function<void()> on_exit) = 0;

  virtual void signal(const worker::Signal& signal) = 0;
  [[nodiscard]] virtual bool exceeds(const worker::CheckMemory& check) const = 0;
  /// Kills what an executor that has exited has left running.
  virtual void kill_orphans(worker::ExecutorId executor) = 0;
  /// Forgets an executor that has exited. Returns how, such as `was killed by signal 9`.
  virtual std::string reap(worker::ExecutorId executor) = 0;
  virtual void remove_scratch(const std::string& name) = 0;
};

/// `scratch_folder` is for spill files. The keeper is told of each pool.
std::unique_ptr<ExecutorHost> make_process_host(Runtime& runtime, std::unique_ptr<worker::Nursery> nursery,
                                                Fd scratch_folder, Amount memory_bytes,
                                                Address<KeeperActor::Message> keeper);

}  // namespace shoal::actors
