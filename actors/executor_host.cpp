#include "actors/executor_host.hpp"

#include <sys/wait.h>

#include <csignal>
#include <filesystem>

#include "base/log.hpp"
#include "base/processes.hpp"
#include "base/transcript.hpp"
#include "executor/executor.hpp"
#include "wire/local_stream.hpp"

namespace shoal::actors {
namespace {

class ProcessHost final : public ExecutorHost {
 public:
  ProcessHost(Runtime& runtime, Premises premises, Amount memory_bytes, Address<KeeperActor::Message> keeper)
      : runtime_(runtime),
        premises_(std::move(premises)),
        memory_bytes_(memory_bytes),
        keeper_(std::move(keeper)) {}

  std::shared_ptr<blocks::Pool> pool_of(const std::string& account) override {
    if (const auto found = pools_.find(account); found != pools_.end()) return found->second;
    // Only addresses: tasks may pin blocks beyond the budget, and a block may hold the longest record.
    const auto capacity = 2 * memory_bytes_ + 4 * gib;
    const auto pool = std::make_shared<blocks::Pool>(capacity, open_unnamed_file(spill_folder()),
                                                     premises_.cgroup.has_value());
    keeper_.send(KeeperActor::AddPool{pool});
    return pools_[account] = pool;
  }

  LinkPtr spawn(const worker::Spawn& spawn, LinkOwner owner, std::function<void()> on_exit) override {
    const int memfd = pool_of(spawn.account)->memfd();
    auto [ours, theirs] = make_socket_pair();
    Transcript errors;
    const pid_t pid = premises_.nursery->spawn(
        spawn.account, std::array{theirs.get(), memfd, spill_folder(), errors.inlet.get()});
    theirs.reset();
    const auto exit_signal = std::make_shared<Fd>(watch_exit(pid));
    const auto once = [this, id = spawn.executor, on_exit = std::move(on_exit)] {
      children_.at(id).exit_watch.reset();
      on_exit();
    };
    children_[spawn.executor] = {pid, runtime_.watch(exit_signal->get(), exit_signal, once),
                                 std::move(errors.outlet)};
    return make_socket_link(runtime_, std::make_unique<wire::LocalStream>(std::move(ours)), std::move(owner));
  }

  void signal(const worker::Signal& signal) override {
    const pid_t pid = children_.at(signal.executor).pid;
    if (signal.force) return kill_tree(pid);
    ::kill(pid, SIGTERM);  // It ends its own children.
  }

  void prepare(const worker::Assign& assign, msg::Stage::Reader stage) override {
    Child& child = children_.at(assign.executor);
    if (std::exchange(child.stage, assign.lease.stage) == assign.lease.stage &&
        child.limit_bytes == assign.limit_bytes)
      return;
    if (premises_.embedded) premises_.scratch.note_leftovers(stage);
    child.limit_bytes = assign.limit_bytes;
    if (premises_.cgroup) regroup(child);
  }

  [[nodiscard]] bool exceeds_memory(worker::ExecutorId executor) const override {
    const Child& child = children_.at(executor);
    if (child.group) return child.group->was_exceeded();
    return child.limit_bytes > 0 && tree_exceeds_memory(child.pid, child.limit_bytes);
  }

  void kill_orphans(worker::ExecutorId executor) override { kill_session(children_.at(executor).pid); }

  worker::Exit reap(worker::ExecutorId executor) override {
    const Child child = std::move(children_.extract(executor).mapped());
    const int status = premises_.nursery->reap(child.pid);
    return {describe_exit(status) + quote_errors(take_waiting_text(child.errors.get())),
            child.group && child.group->was_exceeded(),
            WIFEXITED(status) && WEXITSTATUS(status) == executor::stopped_status};
  }

  void remove_scratch(const std::string& name) override {
    std::error_code ignored;
    std::filesystem::remove_all(path_of(spill_folder()) + '/' + name, ignored);
  }

 private:
  struct Child {
    pid_t pid = 0;
    std::unique_ptr<Watch> exit_watch;
    Fd errors;
    StageId stage;
    std::uint64_t limit_bytes = 0;
    std::unique_ptr<worker::MemoryGroup> group;
  };

  [[nodiscard]] int spill_folder() const { return premises_.scratch.spill_folder(); }

  /// Each stage gets a new cgroup, so that it is not charged for what the last one has left in memory.
  void regroup(Child& child) {
    try {
      if (child.limit_bytes > 0) {
        child.group = std::make_unique<worker::MemoryGroup>(*premises_.cgroup, child.pid, child.limit_bytes);
      } else if (child.group) {
        child.group->release(child.pid);
        child.group.reset();
      }
    } catch (const Error& error) {
      log::warning("{}", error.what());
      child.group.reset();
    }
  }

  Runtime& runtime_;
  Premises premises_;
  Amount memory_bytes_;
  Address<KeeperActor::Message> keeper_;
  std::map<worker::ExecutorId, Child> children_;
  std::map<std::string, std::shared_ptr<blocks::Pool>> pools_;
};

}  // namespace

std::unique_ptr<ExecutorHost> make_process_host(Runtime& runtime, Premises premises, Amount memory_bytes,
                                                Address<KeeperActor::Message> keeper) {
  return std::make_unique<ProcessHost>(runtime, std::move(premises), memory_bytes, std::move(keeper));
}

}  // namespace shoal::actors
