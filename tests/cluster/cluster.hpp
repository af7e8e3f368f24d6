#pragma once

#include <nlohmann/json_fwd.hpp>

#include <map>

#include "cluster/metrics.hpp"
#include "cluster/site.hpp"

namespace shoal::test {

/// A scheduler and workers as separate processes on loopback. Commands are typed as its admin.
class Cluster : public Site {
 public:
  /// The workers are `w0`, `w1` and so on. `config` is the text of cluster.toml.
  explicit Cluster(int workers = 2, std::string_view config = {});
  ~Cluster() override;

  /// Returns its name once it is up. It offers one core and 2 GiB, unless `flags` say otherwise.
  std::string add_worker(const Words& flags = {}, Setup setup = {});
  Process& worker(const std::string& name) { return *workers_.at(name).process; }

  /// Returns once it answers. A second start is on the same folder and port.
  void start_scheduler();
  Process& scheduler() { return *scheduler_; }
  [[nodiscard]] const Port& scheduler_port() const { return port_; }
  [[nodiscard]] std::string config_path() const { return aside("cluster.toml"); }

  /// Returns the job's id.
  std::string submit(std::string_view job);

  /// What a command prints with `--json`.
  [[nodiscard]] nlohmann::json report(Words arguments) const;
  [[nodiscard]] std::string job_state(const std::string& id) const;
  /// Empty for a worker that the scheduler does not know.
  [[nodiscard]] std::string node_state(const std::string& name) const;
  [[nodiscard]] std::size_t running_tasks(const std::string& id) const;

  [[nodiscard]] const Port& scheduler_metrics_port() const { return metrics_port_; }
  [[nodiscard]] const Port& worker_metrics_port(const std::string& name) const {
    return workers_.at(name).metrics_port;
  }
  [[nodiscard]] Metrics scheduler_metrics() const { return Metrics(metrics_port_); }
  [[nodiscard]] Metrics worker_metrics(const std::string& name) const {
    return Metrics(workers_.at(name).metrics_port);
  }

 private:
  struct Worker {
    Port metrics_port;
    std::unique_ptr<Process> process;
  };

  Port port_;
  Port metrics_port_;
  std::unique_ptr<Process> scheduler_;
  std::map<std::string, Worker> workers_;
};

}  // namespace shoal::test
