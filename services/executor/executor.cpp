#include "executor/executor.hpp"

#include <grp.h>
#include <malloc.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "executor/chain.hpp"
#include "executor/housekeeping.hpp"
#include "executor/watchdog.hpp"
#include "wire/lease_codec.hpp"

namespace shoal::executor {
namespace {

/// Returns what stood in the way, if anything.
std::optional<Error> become(const std::string& account) {
  if (account.empty()) return {};
  const passwd* entry = ::getpwnam(account.c_str());
  if (entry == nullptr) return Error(Fault::failed, "the worker has no Unix account " + quote(account));
  const auto user = entry->pw_uid;
  const auto group = entry->pw_gid;
  if (user == ::geteuid()) return {};
  if (::initgroups(account.c_str(), group) == 0 && ::setgid(group) == 0 && ::setuid(user) == 0) return {};
  return Error(Fault::failed, "only a worker that runs as root can run tasks as " + quote(account));
}

class Executor {
 public:
  Executor(const OperatorRegistry& operators, const FormatRegistry& formats, const MakeQuerySource& queries,
           std::optional<Error> refusal)
      : operators_(operators), formats_(formats), queries_(queries), refusal_(std::move(refusal)) {}

  [[noreturn]] void serve() {
    try {
      for (;;) handle(link_.receive());
    } catch (const Error&) {
      watchdog_.wait_for_exit();
    }
  }

 private:
  void handle(const blocks::Frame& frame) {
    if (frame->isStage()) {
      runner_.reset();
      if (frame->getStage().getWork().isChain() && !has_query(frame->getStage())) warm_.reset();
      // What the last stage used must not count against the next one's memory. DuckDB uses it again.
      if (!warm_) ::malloc_trim(0);
      stage_ = frame;
    } else if (frame->isSlot()) {
      slot_ = frame;
    } else {
      run_lease(wire::decode_lease(frame->getLease()));
    }
  }

  void run_lease(const Lease& lease) {
    const auto stage = stage_->getStage();
    reporter_.begin(lease, stage.getMeasurePartitions() ? stage.getPartitions() : 0);
    if (lease.tasks.size() > 1) watchdog_.time_lease();
    std::unique_ptr<Error> failure;
    WorkerId lost_holder{};
    try {
      enter_stage();
      runner_->begin_lease(lease, slot_->getSlot());
      while (const auto task = reporter_.claim()) reporter_.add(runner_->run(*task));
    } catch (const InputLost& lost) {
      failure = std::make_unique<Error>(lost);
      lost_holder = lost.holder;
    } catch (const Replan& replan) {
      failure = std::make_unique<Replan>(replan);
    } catch (const Error& error) {
      failure = std::make_unique<Error>(error);
    } catch (const std::bad_alloc&) {
      failure = std::make_unique<Error>(Fault::failed, "the task ran out of memory");
    } catch (const std::exception& error) {
      failure = std::make_unique<Error>(Fault::failed, error.what());
    }
    if (runner_) runner_->end_lease();
    if (!failure) return reporter_.end(Ending::finished);
    reporter_.end(lost_holder == WorkerId{} ? Ending::failed : Ending::input_lost, failure.get(),
                  lost_holder);
  }

  void enter_stage() {
    if (refusal_) throw Error(*refusal_);
    if (runner_) return;
    const auto stage = stage_->getStage();
    const auto folder = stage.getEnvironment().getFolder();
    const auto what = "the worker cannot enter the job's folder " + quote(view(folder));
    checked(::chdir(folder.cStr()), what);
    ::umask(stage.getEnvironment().getUmask());
    runner_ = stage.getWork().isChain()
                  ? make_chain_runner(
                        stage, {operators_, formats_, link_, block_writer_, children_, queries_, warm_})
                  : make_housekeeper(stage, formats_);
  }

  const OperatorRegistry& operators_;
  const FormatRegistry& formats_;
  const MakeQuerySource& queries_;
  std::optional<Error> refusal_;
  WorkerLink link_{Fd(socket_fd), pool_fd};
  blocks::BlockWriter block_writer_{link_};
  Children children_;
  Reporter reporter_{link_};
  Watchdog watchdog_{socket_fd, reporter_, children_};
  blocks::Frame stage_;
  blocks::Frame slot_;
  std::shared_ptr<void> warm_;
  std::unique_ptr<StageRunner> runner_;
};

}  // namespace

void run(const OperatorRegistry& operators, const FormatRegistry& formats, const MakeQuerySource& queries,
         const std::string& account) {
  Executor(operators, formats, queries, become(account)).serve();
}

}  // namespace shoal::executor
