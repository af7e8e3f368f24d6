#include "actors/daemons.hpp"
#include "base/units.hpp"
#include "cli/commands.hpp"
#include "cli/offer_options.hpp"
#include "cli/options.hpp"

namespace shoal::cli {

void worker_command(Arguments& arguments) {
  actors::WorkerOptions options;
  std::optional<std::string> listen;
  std::optional<std::string> advertise;
  std::optional<std::string> metrics;
  std::optional<std::string> drain_time;
  std::optional<std::string> idle_time;
  AccessOption access(arguments);
  arguments.required_option("--dir", "DIR", options.folder,
                            "Where it keeps its own files, and spills blocks");
  arguments.option("--name", "NAME", options.name, "Its name in the cluster; by default, the host's");
  OfferOptions offer(arguments);
  arguments.option("--listen", "HOST:PORT", listen,
                   "Where others fetch its blocks; by default, any free port");
  arguments.option("--advertise", "HOST", advertise, "The host at which others reach that port");
  arguments.option("--metrics", "HOST:PORT", metrics, "Serve /metrics there");
  arguments.option("--drain-time", "TIME", drain_time,
                   "How long it may drain after SIGTERM; by default, 30s");
  arguments.option("--idle-exit", "TIME", idle_time, "Drain and exit after this long with no task");
  arguments.flag("--json", options.json_log, "Log one JSON object a line");
  arguments.parse();

  options.access_path = access.path();
  options.offer = offer.offer();
  if (listen) options.listen = wire::parse_address(*listen);
  if (advertise) options.advertise = wire::parse_host(*advertise);
  if (metrics) options.metrics = wire::parse_address(*metrics);
  if (drain_time) options.drain_time = parse_duration(*drain_time);
  if (idle_time) options.idle_time = parse_duration(*idle_time);
  actors::run_worker(options);
}

}  // namespace shoal::cli
