#include "actors/daemons.hpp"
#include "cli/commands.hpp"

namespace shoal::cli {

void scheduler_command(Arguments& arguments) {
  actors::SchedulerOptions options;
  std::optional<std::string> listen;
  std::optional<std::string> advertise;
  std::optional<std::string> metrics;
  arguments.required_option("--dir", "DIR", options.folder, "Where its jobs, keys and access files are kept");
  arguments.option("--listen", "HOST:PORT", listen,
                   "Where clients and workers connect; by default, 127.0.0.1:7400");
  arguments.option("--advertise", "HOST", advertise,
                   "The host that access files name; by default, that of --listen");
  arguments.option("--config", "FILE", options.config_path, "The cluster.toml, with queues and profiles");
  arguments.option("--worker-access", "FILE", options.worker_access_path,
                   "Where it keeps worker.access; by default, in --dir");
  arguments.option("--metrics", "HOST:PORT", metrics, "Serve /metrics there");
  arguments.flag("--json", options.json_log, "Log one JSON object a line");
  arguments.parse();

  options.listen = wire::parse_address(listen.value_or("127.0.0.1:7400"));
  if (advertise) options.advertise = wire::parse_host(*advertise);
  if (metrics) options.metrics = wire::parse_address(*metrics);
  actors::run_scheduler(options);
}

}  // namespace shoal::cli
