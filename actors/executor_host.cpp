#include "actors/executor_host.hpp"

#include <csignal>
#include <filesystem>

#include "base/processes.hpp"

namespace shoal::actors {
namespace {

class ProcessHost final : public ExecutorHost {
 public:
  ProcessHost(Runtime& runtime, std::unique_ptr<worker::Nursery> nursery, Fd scratch_folder,
              Amount memory_bytes, Address<KeeperActor::Message> keeper)
      : runtime_(runtime),
        nursery_(std::move(nursery)),
        scratch_folder_(std::move(scratch_folder)),
        memory_bytes_(memory_bytes),
        keeper_(std::move(keeper)) {}

  std::shared_ptr<blocks::Pool> pool_of(const std::string& account) override {
    if (const auto found = pools_.find(account); found != pools_.end()) return found->second;
    // Only addresses: tasks may pin blocks beyond the budget, and a block may hold the longest record.
    const auto capacity = 2 * memory_bytes_ + 4 * gib;
    const auto pool = std::make_shared<blocks::Pool>(capacity, open_unnamed_file(scratch_folder_.get()));
    keeper_.send(KeeperActor::AddPool{pool});
    return pools_[account] = pool;
  }

  LinkPtr spawn(const worker::Spawn& spawn, LinkOwner owner, std::function<void()> on_exit) override {
    const int memfd = pool_of(spawn.account)->memfd();
    auto [ours, theirs] = make_socket_pair();
    const pid_t pid = nursery_->spawn(spawn.account, theirs.get(), memfd, scratch_folder_.get());
    theirs.reset();
    const auto exit_signal = std::make_shared<Fd>(watch_exit(pid));
    const auto once = [this, id = spawn.executor, on_exit = std::move(on_exit)] {
      children_.at(id).exit_watch.reset();
      on_exit();
    };
    children_[spawn.executor] = {pid, runtime_.watch(exit_signal->get(), exit_signal, once)};
    return make_socket_link(runtime_, std::make_unique<wire::PlainStream>(std::move(ours)), std::move(owner));
  }

  void signal(const worker::Signal& signal) override {
    const pid_t pid = children_.at(signal.executor).pid;
    if (signal.force) return kill_tree(pid);
    ::kill(pid, SIGTERM);  // It ends its own children.
  }

  [[nodiscard]] bool exceeds(const worker::CheckMemory& check) const override {
    return tree_exceeds_memory(children_.at(check.executor).pid, check.limit_bytes);
  }

  void kill_orphans(worker::ExecutorId executor) override { kill_session(children_.at(executor).pid); }

  std::string reap(worker::ExecutorId executor) override {
    return describe_exit(nursery_->reap(children_.extract(executor).mapped().pid));
  }

  void remove_scratch(const std::string& name) override {
    std::error_code ignored;
    std::filesystem::remove_all(path_of(scratch_folder_.get()) + '/' + name, ignored);
  }

 private:
  struct Child {
    pid_t pid = 0;
    std::unique_ptr<Watch> exit_watch;
  };

  Runtime& runtime_;
  std::unique_ptr<worker::Nursery> nursery_;
  Fd scratch_folder_;
  Amount memory_bytes_;
  Address<KeeperActor::Message> keeper_;
  std::map<worker::ExecutorId, Child> children_;
  std::map<std::string, std::shared_ptr<blocks::Pool>> pools_;
};

}  // namespace

std::unique_ptr<ExecutorHost> make_process_host(Runtime& runtime, std::unique_ptr<worker::Nursery> nursery,
                                                Fd scratch_folder, Amount memory_bytes,
                                                Address<KeeperActor::Message> keeper) {
  return std::make_unique<ProcessHost>(runtime, std::move(nursery), std::move(scratch_folder), memory_bytes,
                                       std::move(keeper));
}

}  // namespace shoal::actors
