#include "executor/executor.hpp"

#include <fcntl.h>
#include <grp.h>
#include <malloc.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/lease_time.hpp"
#include "base/text.hpp"
#include "executor/chain.hpp"
#include "executor/handover.hpp"
#include "executor/housekeeping.hpp"
#include "executor/program_log.hpp"
#include "executor/watchdog.hpp"
#include "programs/description.hpp"
#include "shoal/group.hpp"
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
  if (user == 0)
    return Error(Fault::failed,
                 "only the administrator's tasks may run as root, which " + quote(account) + " is");
  if (user == ::geteuid()) return {};
  if (::initgroups(account.c_str(), group) == 0 && ::setgid(group) == 0 && ::setuid(user) == 0) return {};
  return Error(Fault::failed, "only a worker that runs as root can run tasks as " + quote(account));
}

class Executor {
 public:
  Executor(const Repertoire& repertoire, const std::string& account)
      : repertoire_(repertoire), refusal_(become(account)) {}

  [[noreturn]] void serve(bool as_program) {
    try {
      if (as_program) {
        program_log_.emplace(Fd(program_errors_fd));
        for (const auto& frame : take_first_frames(link_.arenas())) handle(frame);
      }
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
      if (!warm_ && !meter_.heap_at_rest()) ::malloc_trim(0);
      stage_ = frame;
      if (plans_for_several(frame->getStage())) warm_up();
    } else if (frame->isSlot()) {
      slot_ = frame;
    } else {
      run_lease(frame);
    }
  }

  void warm_up() {
    try {
      if (!refusal_ && !program_log_) repertoire_.queries(stage_->getStage(), link_, warm_);
    } catch (const std::exception&) {
      warm_.reset();  // A task that needs it will fail in the same way, and say why.
    }
  }

  void run_lease(const blocks::Frame& frame) {
    const Lease lease = wire::decode_lease(frame->getLease());
    const auto stage = stage_->getStage();
    reporter_.begin(lease, stage.getMeasurePartitions() ? stage.getPartitions() : 0);
    if (lease.tasks.size() > 1) watchdog_.time_lease(lease_overrun_time(stage.getClusterCores()));
    link_.begin_lease(stage, lease);
    std::unique_ptr<Error> failure;
    WorkerId lost_holder{};
    Ending ending = Ending::failed;
    try {
      enter_stage(frame);
      runner_->begin_lease(lease, slot_->getSlot());
      // A gang's commands start at one moment, so the times of their reports tell which failed first.
      if (stage.hasGang()) reporter_.restart_clock();
      run_tasks(lease);
    } catch (const RankLost& lost) {
      failure = std::make_unique<Error>(lost);
      ending = Ending::echo;
    } catch (const InputLost& lost) {
      ending = Ending::input_lost;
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
    } catch (...) {
      failure = std::make_unique<Error>(Fault::failed, "the task threw something that is no std::exception");
    }
    if (failure && ending == Ending::failed && stage.hasGang()) reporter_.note_failure(*failure);
    if (runner_) runner_->end_lease();
    if (program_log_) program_log_->end_task();
    reporter_.end(failure ? ending : Ending::finished, failure.get(), lost_holder);
  }

  void run_tasks(const Lease& lease) {
    try {
      while (const auto task = reporter_.claim()) {
        if (program_log_) program_log_->begin_task({link_, lease, logging_stage(), *task});
        reporter_.add(runner_->run(*task));
      }
    } catch (...) {
      reporter_.add_held_back(runner_->flush());
      throw;
    }
    reporter_.add_held_back(runner_->flush());
  }

  /// The job file's stage that a program's printing belongs to.
  [[nodiscard]] capnp::Text::Reader logging_stage() const {
    const auto stage = stage_->getStage();
    if (!stage.getWork().isChain()) return stage.getName();
    for (const auto step : stage.getWork().getChain().getSteps()) {
      if (step.isCall() && view(step.getCall().getName()).starts_with(programs::step_name({})))
        return step.getStage();
    }
    return stage.getName();
  }

  void enter_stage(const blocks::Frame& lease) {
    if (refusal_) throw Error(*refusal_);
    if (runner_) return;
    const auto stage = stage_->getStage();
    const auto folder = stage.getEnvironment().getFolder();
    const auto what = "the worker cannot enter the job's folder " + quote(view(folder));
    checked(::chdir(folder.cStr()), what);
    ::umask(stage.getEnvironment().getUmask());
    if (stage.getProgram().size() != 0 && !program_log_) hand_over({stage_, slot_, lease});
    runner_ = stage.getWork().isChain()
                  ? make_chain_runner(stage, {repertoire_, link_, block_writer_, children_, warm_, meter_})
                  : make_housekeeper(stage, repertoire_.formats);
  }

  const Repertoire& repertoire_;
  Meter meter_;  ///< Is made before the account changes.
  std::optional<Error> refusal_;
  WorkerLink link_{Fd(socket_fd), pool_fd};
  blocks::BlockWriter block_writer_{link_};
  Children children_;
  Reporter reporter_{link_, meter_};
  Watchdog watchdog_{socket_fd, reporter_, children_};
  std::optional<ProgramLog> program_log_;  ///< Set if this is a user's program.
  blocks::Frame stage_;
  blocks::Frame slot_;
  std::shared_ptr<void> warm_;
  std::unique_ptr<StageRunner> runner_;
};

}  // namespace

void run(const Repertoire& repertoire, const std::string& account) {
  Executor(repertoire, account).serve(/*as_program=*/false);
}

void take_over(const Repertoire& repertoire) {
  for (const int fd : inherited_fds) ::fcntl(fd, F_SETFD, FD_CLOEXEC);
  Executor(repertoire, {}).serve(/*as_program=*/true);
}

}  // namespace shoal::executor
