#pragma once

#include "actors/executor_handle.hpp"
#include "actors/keeper_actor.hpp"
#include "worker/cgroup.hpp"
#include "worker/nursery.hpp"
#include "worker/scratch.hpp"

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
  /// Readies the machine for the lease that the executor gets next.
  virtual void prepare(const worker::Assign& assign, msg::Stage::Reader stage) = 0;
  [[nodiscard]] virtual bool exceeds_memory(worker::ExecutorId executor) const = 0;
  /// Kills what an executor that has exited has left running.
  virtual void kill_orphans(worker::ExecutorId executor) = 0;
  /// Forgets an executor that has exited.
  virtual worker::Exit reap(worker::ExecutorId executor) = 0;
  virtual void remove_scratch(const std::string& name) = 0;
};

/// What a worker sets up before any thread starts.
struct Premises {
  std::optional<worker::DelegatedCgroup> cgroup;
  worker::Scratch scratch;
  std::unique_ptr<worker::Nursery> nursery;
  /// Its jobs end with it, so it must see to what they leave.
  bool embedded = false;
};

/// The keeper is told of each pool.
std::unique_ptr<ExecutorHost> make_process_host(Runtime& runtime, Premises premises, Amount memory_bytes,
                                                Address<KeeperActor::Message> keeper);

}  // namespace shoal::actors
