#include "actors/daemons.hpp"
#include "cli/commands.hpp"
#include "cli/offer_options.hpp"
#include "cli/options.hpp"

namespace shoal::cli {

void worker_command(Arguments& arguments) {
  actors::WorkerOptions options;
  std::optional<std::string> listen;
  std::optional<std::string> advertise;
  std::optional<std::string> metrics;
  AccessOption access(arguments);
  arguments.required_option("--dir", "DIR", options.folder,
                            "Where it keeps its own files, and spills blocks");
  arguments.option("--name", "NAME", options.name, "Its name in the cluster; by default, the host's");
  OfferOptions offer(arguments);
  arguments.option("--listen", "HOST:PORT", listen,
                   "Where others fetch its blocks; by default, any free port");
  arguments.option("--advertise", "HOST", advertise, "The host at which others reach that port");
  arguments.option("--metrics", "HOST:PORT", metrics, "Serve /metrics there");
  arguments.parse();

  options.access_path = access.path();
  options.offer = offer.offer();
  if (listen) options.listen = wire::parse_address(*listen);
  if (advertise) options.advertise = wire::parse_host(*advertise);
  if (metrics) options.metrics = wire::parse_address(*metrics);
  actors::run_worker(options);
}

}  // namespace shoal::cli
