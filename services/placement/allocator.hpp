#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "placement/requests.hpp"
#include "placement/snapshot.hpp"
#include "resources/config.hpp"

namespace shoal::placement {

/// Decides whose task runs next, and on which node; docs/scheduling.md gives the policies. It is a plain
/// state machine: tell it what has changed, then call `run_round`. The same calls always give the same
/// decisions.
class Allocator {
 public:
  explicit Allocator(const ClusterConfig& config);
  Allocator(Allocator&&) noexcept;
  Allocator& operator=(Allocator&&) noexcept;
  ~Allocator();

  /// Slots and demands keep their charge. Throws an `invalid` error, and changes nothing, if a queue that has
  /// jobs would vanish or stop being a leaf.
  void reconfigure(const ClusterConfig& config);
  [[nodiscard]] const ClusterConfig& config() const;

  /// Throws an `invalid` error if the node would bring a seventeenth resource type.
  NodeId add_node(std::string name, const NamedResources& capacity, Labels labels, Time now);
  /// Its slots vanish with it, and must not be released.
  void remove_node(NodeId node);
  /// A draining node keeps its slots and gets no more.
  void set_draining(NodeId node, bool draining);

  /// Throws an `invalid` error for a queue that is unknown or not a leaf, and an `unreachable` one if the
  /// user may not submit there.
  JobHandle add_job(const JobSpec& spec, Time now);
  /// Removes its demands too. Its slots stay charged until they are released.
  void remove_job(JobHandle job);

  /// What a task is charged; see `charge_for`.
  [[nodiscard]] NamedResources resolve(std::string_view profile, const NamedResources& stated) const;

  /// No task waits at first. Within a job, the demand that has waited longest goes first.
  DemandId add_demand(JobHandle job, const DemandSpec& spec);
  /// Its slots stay charged until they are released.
  void remove_demand(DemandId demand);
  /// How many more slots the demand could use. Each grant lowers the count by one.
  void set_waiting(DemandId demand, std::uint32_t tasks);
  /// Nodes that hold the demand's input. They are tried in turn, and no task waits for one.
  void prefer_nodes(DemandId demand, std::span<const NodeId> nodes);

  /// Charges a slot that is found running, whether or not there is room. The waiting count stays as it is.
  SlotId adopt(DemandId demand, NodeId node);
  void release(SlotId slot);

  /// Appends to `out`. It costs what has changed since the last round, so call it after every batch of
  /// events.
  void run_round(Time now, Decisions& out);
  /// When a round is due even if nothing else happens. Ask after each round.
  [[nodiscard]] std::optional<Time> next_wakeup() const;

  /// Ask after a grant: how long ago the demand was added. Each demand answers once, and an adopted one
  /// never.
  std::optional<Duration> take_first_wait(DemandId demand);
  /// The path of the leaf that is charged for it.
  [[nodiscard]] const std::string& queue_of(SlotId slot) const;

  /// Why no present node could hold such a task even when idle, naming the resource or label; or nothing if
  /// one could. For a gang, `tasks` of them must fit at once.
  [[nodiscard]] std::optional<std::string> why_impossible(const DemandSpec& spec,
                                                          std::uint32_t tasks = 1) const;
  /// The same for one task of the job, which may also be larger than its queue's maximum.
  [[nodiscard]] std::optional<std::string> why_impossible(JobHandle job, const DemandSpec& spec) const;
  /// In plain words, why the job's tasks wait and what would change that. One line for each waiting demand,
  /// each ended by LF; empty if nothing waits.
  [[nodiscard]] std::string explain(JobHandle job) const;
  /// The same object until something changes.
  [[nodiscard]] std::shared_ptr<const Snapshot> snapshot() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace shoal::placement
