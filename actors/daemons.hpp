#pragma once

#include <functional>
#include <future>
#include <optional>
#include <string>

#include "base/system.hpp"
#include "resources/config.hpp"
#include "wire/address.hpp"

/// The three ways to wire the actors together. Each throws if it cannot start. Call them before any thread
/// starts.
namespace shoal::actors {

struct SchedulerOptions {
  std::string folder;
  wire::Address listen;
  std::optional<std::string> advertise;
  std::optional<std::string> config_path;
  std::optional<std::string> worker_access_path;
  std::optional<wire::Address> metrics;
  bool json_log = false;
};

/// What a worker offers, on top of what it finds on its machine.
struct Offer {
  NamedResources resources;
  Labels labels;
};

struct WorkerOptions {
  std::string access_path;
  std::string folder;
  std::optional<std::string> name;  ///< By default, the host's.
  Offer offer;
  /// By default, any free port on the address from which it reaches the scheduler.
  std::optional<wire::Address> listen;
  std::optional<std::string> advertise;
  std::optional<wire::Address> metrics;
  Duration drain_time = std::chrono::seconds(30);
  /// After this long with no task, it drains and exits.
  std::optional<Duration> idle_time;
  bool json_log = false;
};

/// These two end the process on SIGINT, SIGTERM or SIGHUP. On SIGTERM, a worker first drains, until its
/// `drain_time` is over or another signal comes.
[[noreturn]] void run_scheduler(const SchedulerOptions& options);
[[noreturn]] void run_worker(const WorkerOptions& options);

/// A scheduler and a worker inside this process, with no open port and no store. Their threads last until the
/// process ends, which must be by `_exit`.
struct EmbeddedCluster {
  /// A blocking Unix socket on which the scheduler takes the caller for an admin.
  Fd client;
  /// Returns once every process that the worker started is gone.
  std::function<void()> stop;
};

/// It starts on another thread. Call `catch_stop_signals` first, so that the new threads inherit its mask.
std::future<EmbeddedCluster> start_embedded(const ClusterConfig& config, const Offer& offer);

}  // namespace shoal::actors
