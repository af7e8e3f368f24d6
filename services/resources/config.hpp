#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"
#include "resources/named.hpp"

namespace shoal {

inline constexpr std::string_view default_queue = "default";

enum class QueuePolicy { fair, fifo };

/// Shares are fractions from 0 to 1.
struct QueueConfig {
  std::string path;      ///< Such as `research.vision`.
  double guarantee = 0;  ///< Of the parent's guarantee.
  double max = 1;        ///< Of the parent's maximum.
  double weight = 1;
  QueuePolicy policy = QueuePolicy::fair;
  /// While others wait, a user gets this share of the queue or an equal one, whichever is larger.
  std::optional<double> user_min_share;
  /// How many of one user's jobs may run at once.
  std::optional<std::uint32_t> user_max_jobs;
  /// Who may submit here and below. Empty for everyone.
  std::vector<std::string> users;
};

/// cluster.toml, as a value. The default is that of a cluster with no file.
struct ClusterConfig {
  Duration worker_timeout = std::chrono::seconds(10);
  /// If false, blocks and gangs' messages pass in the clear once their link is authenticated.
  bool encrypt_data = true;
  /// How long a queue may stay under its guarantee before others' tasks are stopped.
  Duration preempt_after = std::chrono::seconds(30);
  /// How long a request may be overtaken by smaller ones before room is held for it.
  Duration reserve_after = std::chrono::seconds(10);
  std::map<std::string, NamedResources, std::less<>> profiles;
  /// Requests are rounded up to multiples of these.
  NamedResources increments;
  /// Never empty. Every parent is listed, and comes before its children.
  std::vector<QueueConfig> queues{{.path = std::string(default_queue), .guarantee = 1}};
};

/// `research` for `research.vision`, and empty for a queue at the top.
std::string_view parent_path(std::string_view path);

/// What a task is charged: the stated amounts on top of the profile's, one core if neither names `cpu`, each
/// rounded up to its increment. Amounts of zero are left out. `profile` may be empty; an unknown one is an
/// `invalid` error.
NamedResources charge_for(const ClusterConfig& config, std::string_view profile,
                          const NamedResources& stated);

}  // namespace shoal
