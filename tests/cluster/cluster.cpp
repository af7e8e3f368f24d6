#include "cluster/cluster.hpp"

#include <nlohmann/json.hpp>

#include <iostream>

#include "base/error.hpp"

namespace shoal::test {
namespace {

void require_running(Process& daemon) {
  if (daemon.has_exited()) fail(Fault::failed, "a daemon has exited: {}", daemon.err());
}

}  // namespace

std::unique_ptr<Site> either_site() {
  std::unique_ptr<Site> site;
  SUBCASE("embedded") { site = std::make_unique<Site>(); }
  SUBCASE("on two workers") { site = std::make_unique<Cluster>(); }
  return site;
}

Cluster::Cluster(int workers, std::string_view config) {
  write_text(config_path(), config);
  use_access(aside("state/admin.access"));
  start_scheduler();
  for (int i = 0; i < workers; ++i) add_worker();
}

Cluster::~Cluster() {
  if (std::uncaught_exceptions() == 0) return;
  std::cerr << "--- the scheduler's log\n" << scheduler_->err();
  for (const auto& [name, worker] : workers_)
    std::cerr << "--- the log of " << name << '\n' << worker.process->err();
}

void Cluster::start_scheduler() {
  scheduler_ = start({"scheduler", "--dir", aside("state"), "--config", config_path(), "--listen",
                      port_.address(), "--metrics", metrics_port_.address()});
  until("the scheduler answers", [&] {
    require_running(*scheduler_);
    return shoal({"nodes"}).status == 0;
  });
}

std::string Cluster::add_worker(const Words& flags, Setup setup) {
  auto name = fmt::format("w{}", workers_.size());
  Worker& added = workers_[name];
  Words arguments{"worker", "--access", aside("state/worker.access"), "--name", name, "--dir", aside(name)};
  arguments.insert(arguments.end(), {"--metrics", added.metrics_port.address()});
  for (const char* amount : {"cpu=1", "memory=2GiB", "gpu=0"})
    arguments.insert(arguments.end(), {"--resource", amount});
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  setup.variables.emplace_back("WORKER_SECRET=1");
  added.process = start(arguments, std::move(setup));
  until(name + " joins", [&] {
    require_running(*added.process);
    return node_state(name) == "up";
  });
  return name;
}

std::string Cluster::submit(std::string_view job) {
  return lines_of(output_of({"submit", job_file(job)})).at(0);
}

nlohmann::json Cluster::report(Words arguments) const {
  arguments.emplace_back("--json");
  return nlohmann::json::parse(output_of(arguments));
}

std::string Cluster::job_state(const std::string& id) const { return report({"status", id}).at("state"); }

std::string Cluster::node_state(const std::string& name) const {
  for (const auto& node : report({"nodes"})) {
    if (node.at("name") == name) return node.at("state");
  }
  return {};
}

std::size_t Cluster::running_tasks(const std::string& id) const {
  const auto status = report({"status", id});
  std::size_t running = 0;
  for (const auto& entry : status.at("stages")) running += entry.at("running").get<std::size_t>();
  return running;
}

}  // namespace shoal::test
