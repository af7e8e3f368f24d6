#include "cli/runner.hpp"

#include <fcntl.h>

#include "base/error.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"
#include "cli/attached_job.hpp"
#include "cli/interrupts.hpp"
#include "cli/json.hpp"
#include "cli/submission.hpp"
#include "job/cluster_config.hpp"

namespace shoal::cli {

Runner::Runner(Arguments& arguments) : access_(arguments), offer_(arguments) {
  arguments.option("--config", "FILE", config_path_, "A cluster.toml whose profiles an embedded job may use");
  arguments.option("--summary", "FILE", summary_path_, "Write the job's final status there, as JSON");
}

Runner::~Runner() {
  if (stop_embedded_) stop_embedded_();
}

void Runner::start() {
  catch_stop_signals();
  if (!access_.given()) {
    start_embedded();
  } else if (offer_.given() || config_path_) {
    fail(Fault::invalid,
         "--resource, --label and --config describe the embedded cluster; leave them out, or leave out "
         "--access and SHOAL_ACCESS");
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
  auto cluster = actors::start_embedded(config, offer_.offer());
  stop_embedded_ = std::move(cluster.stop);
  client_ = std::make_unique<Client>(std::move(cluster.client));
}

void Runner::run(job::Plan plan) {
  const bool embedded = !access_.given();
  if (embedded) {
    plan.queue.clear();
  } else {
    client_ = std::make_unique<Client>(access_);
  }
  // It is opened first, so that a wrong path does not cost a whole run.
  Fd summary;
  const auto summary_problem = "cannot write " + quote(summary_path_.value_or(""));
  if (summary_path_) {
    summary.reset(checked(::open(summary_path_->c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666),
                          summary_problem, Fault::invalid));
  }

  const int interrupt_fd = defer_first_interrupt();
  const auto id = submit_plan(*client_, plan, {.attach = true, .whole_environment = embedded});
  AttachedJob job(*client_, id, interrupt_fd, !embedded);
  const auto last = job.follow();
  if (summary) write_all(summary.get(), status_json(last->getJobStatus()), summary_problem);
  job.conclude(last->getJobStatus());
}

}  // namespace shoal::cli
