#include "cli/runner.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "base/error.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"
#include "cli/attached_job.hpp"
#include "cli/interrupts.hpp"
#include "cli/json.hpp"
#include "cli/json_lines.hpp"
#include "cli/print.hpp"
#include "cli/submission.hpp"
#include "cli/terminal.hpp"
#include "files/reach.hpp"
#include "job/cluster_config.hpp"

namespace shoal::cli {
namespace {

bool is_visible(const std::filesystem::path& path) {
  // NFS may remember that a name was missing, until its folder is opened again.
  std::filesystem::path reached;
  for (const auto& part : std::filesystem::absolute(path).parent_path()) {
    const Fd folder(::open((reached /= part).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  }
  return ::access(path.c_str(), F_OK) == 0 || errno != ENOENT;
}

/// Only those that are published last, since a later command may have moved the others.
void warn_of_unseen_outputs(const job::Plan& plan) {
  for (auto stage = plan.stages.rbegin();
       stage != plan.stages.rend() && !std::holds_alternative<job::Chain>(stage->work); ++stage) {
    const auto* commit = std::get_if<job::Commit>(&stage->work);
    if (commit == nullptr) continue;
    for (const auto& [writer, output] : commit->outputs) {
      if (is_visible(output.path)) continue;
      print_message(fmt::format(
          "{} the workers wrote {}, but it is not here; they may not share that folder with this machine\n",
          paint("warning:", Colour::yellow, STDERR_FILENO), quote(output.path)));
    }
  }
}

}  // namespace

Runner::Runner(Arguments& arguments) : access_(arguments), offer_(arguments) {
  arguments.option("--config", "FILE", config_path_, "A cluster.toml whose profiles an embedded job may use");
  arguments.option("--summary", "FILE", summary_path_, "Write the job's final status there, as JSON");
}

void Runner::take_json_flag(Arguments& arguments) {
  arguments.flag("--json", json_, "Print each line of output, and then the final status, as JSON Lines");
}

Runner::~Runner() {
  try {
    if (starting_.valid()) stop_embedded_ = starting_.get().stop;
  } catch (const std::exception&) {
    return;  // It never started, and no job has needed it.
  }
  if (stop_embedded_) stop_embedded_();
}

void Runner::start() {
  catch_stop_signals();
  if (embedded()) {
    start_embedded();
  } else if (offer_.given() || config_path_) {
    fail(Fault::invalid,
         "--resource, --label and --config describe the embedded cluster; leave them out, or leave out "
         "--access and SHOAL_ACCESS");
  } else {
    dialer_ = std::async(std::launch::async, [path = access_.path()] { return wire::SchedulerDialer(path); });
  }
  hear_interrupts();
}

void Runner::start_embedded() {
  ClusterConfig config;
  if (config_path_) {
    config = job::read_cluster_config(*config_path_);
    // The one job has the machine to itself.
    config.queues = ClusterConfig().queues;
  }
  starting_ = actors::start_embedded(config, offer_.offer());
}

void Runner::connect() {
  if (!embedded()) {
    client_ = std::make_unique<Client>(dialer_.get());
    return;
  }
  auto cluster = starting_.get();
  stop_embedded_ = std::move(cluster.stop);
  client_ = std::make_unique<Client>(std::move(cluster.client));
}

void Runner::keep_summary_off(const std::string& path, std::string_view role) const {
  if (summary_path_ && !path.empty() &&
      files::lies_within(files::place_of(*summary_path_), files::place_of(path))) {
    fail(Fault::invalid, "--summary would write over {}, {}; name another file", role, quote(path));
  }
}

Fd Runner::open_summary(const job::Plan& plan) const {
  if (!summary_path_) return {};
  if (config_path_) keep_summary_off(*config_path_, "the configuration");
  if (!embedded()) keep_summary_off(access_.path(), "the access file");
  const files::Output summary{.kind = files::Output::Kind::file, .path = *summary_path_};
  const auto keep_off_input = [&](const files::Input& input) {
    for (const auto& pattern : input.patterns) {
      if (!files::Reach(pattern).takes_in(summary, files::place_of(summary.path))) continue;
      fail(Fault::invalid, "--summary would write into the input {}; name another file", quote(pattern));
    }
  };
  for (const job::Stage& stage : plan.stages) {
    if (const auto* chain = std::get_if<job::Chain>(&stage.work)) {
      if (const auto* output = std::get_if<files::Output>(&chain->sink))
        keep_summary_off(output->path, "an output");
      if (!chain->query) continue;
      for (const job::Table& table : chain->query->query.tables) keep_off_input(table.input);
    } else if (const auto* listing = std::get_if<job::Listing>(&stage.work)) {
      keep_off_input(listing->input);
    }
  }
  return create_file(summary.path);
}

void Runner::run(job::Plan plan, ResultFilter filter, std::function<void()> check_meanwhile) {
  connect();
  if (embedded()) plan.queue.clear();
  // It is opened first, so that a wrong path does not cost a whole run.
  const Fd summary = open_summary(plan);

  JsonLines lines(output_line_json);
  if (json_) filter = [&](std::string_view bytes, bool /*last*/) { return lines.add(bytes); };

  const int interrupt_fd = defer_first_interrupt();
  const auto id =
      submit_plan(*client_, plan, {.attach = true, .whole_environment = embedded(), .keeping = keeping_});
  AttachedJob job(*client_, id, interrupt_fd, !embedded(), std::move(filter));
  const auto last = [&] {
    try {
      return job.follow(std::move(check_meanwhile));
    } catch (const LinkBroken& error) {
      if (embedded()) throw;
      fail(Fault::unreachable,
           "{0}\n  job {1} is cancelled unless it had finished; shoal wait {1} tells which, once the "
           "scheduler "
           "is back",
           error.what(), id);
    }
  }();
  if (summary)
    write_all(summary.get(), status_json(last->getJobStatus()), "cannot write " + quote(*summary_path_));
  if (json_) print(lines.finish() + status_line_json(last->getJobStatus()));
  job.conclude(last->getJobStatus());
  if (!embedded()) warn_of_unseen_outputs(plan);
}

}  // namespace shoal::cli
