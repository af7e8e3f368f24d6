#pragma once

#include <functional>
#include <memory>

#include "actors/daemons.hpp"
#include "base/system.hpp"
#include "cli/keep_options.hpp"
#include "cli/offer_options.hpp"
#include "cli/options.hpp"
#include "cli/result_printer.hpp"
#include "job/plan.hpp"
#include "wire/dial.hpp"

namespace shoal::cli {

class Client;

/// Runs one job and waits for it: on the cluster of the access file, or else on an embedded one.
class Runner {
 public:
  explicit Runner(Arguments& arguments);
  /// Returns once the embedded cluster's processes are gone.
  ~Runner();
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

  [[nodiscard]] bool embedded() const { return !access_.given(); }

  /// Declares `--json`, under which the job's output and its final status are printed as JSON Lines.
  void take_json_flag(Arguments& arguments);

  /// Refuses a `--summary` that would overwrite this file. `role` is such as `the job file`.
  void keep_summary_off(const std::string& path, std::string_view role) const;

  /// Call it before planning, so that the embedded cluster, or TLS, starts meanwhile.
  void start();

  void set_keeping(std::optional<Keeping> keeping) { keeping_ = std::move(keeping); }

  /// Throws unless the job succeeds. `check_meanwhile` is as for `AttachedJob::follow`.
  void run(job::Plan plan, ResultFilter filter = {}, std::function<void()> check_meanwhile = {});

 private:
  void start_embedded();
  void connect();
  [[nodiscard]] Fd open_summary(const job::Plan& plan) const;

  AccessOption access_;
  OfferOptions offer_;
  std::optional<std::string> config_path_;
  std::optional<std::string> summary_path_;
  bool json_ = false;
  std::optional<Keeping> keeping_;
  std::future<actors::EmbeddedCluster> starting_;
  std::future<wire::SchedulerDialer> dialer_;
  std::function<void()> stop_embedded_;
  std::unique_ptr<Client> client_;
};

}  // namespace shoal::cli
