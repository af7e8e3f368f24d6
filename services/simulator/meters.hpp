#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "placement/snapshot.hpp"
#include "simulator/report.hpp"

namespace shoal::simulator {

/// Integrates each queue's use over time. A change costs one path of the tree.
class Meters {
 public:
  /// A queue's position among the snapshot's.
  using Queue = std::uint32_t;

  /// What each of some tasks asks for.
  struct Request {
    Resources amounts;
    TypeSet types = 0;
  };

  /// The snapshot is of the idle cluster.
  explicit Meters(const placement::Snapshot& cluster);

  [[nodiscard]] Queue find(std::string_view path) const { return by_path_.at(path); }

  /// Time never goes back.
  void advance(Duration now);
  /// `more_running` is 1, 0 or -1.
  void add(Queue leaf, const Request& request, int more_running, std::int64_t more_waiting);

  /// Fills in the types, the step and the queues' use, up to the time last given.
  void finish(Report& report);

 private:
  static constexpr Queue no_queue = ~Queue{};

  /// How many waiting tasks need just these types.
  struct Waiting {
    TypeSet types = 0;
    std::int64_t tasks = 0;
  };

  struct Meter {
    Queue parent = no_queue;
    std::vector<Waiting> waiting;
    Duration since{};
    Duration under_guarantee{};
    Resources used;
    Resources guarantee;
    std::array<double, max_resource_types> area{};  ///< Amounts × nanoseconds, up to `since`.
    std::vector<std::vector<double>> areas;         ///< For each of `types_`, at the end of each step.
  };

  void settle(Meter& meter, Duration now) const;
  void end_step(Duration now);

  const placement::Snapshot& cluster_;
  std::vector<ResourceType> types_;
  std::vector<Meter> meters_;
  std::map<std::string_view, Queue> by_path_;
  Duration now_{};
  /// It doubles whenever there are too many steps, since the length of the run is not known.
  Duration step_ = std::chrono::milliseconds(1);
  std::int64_t steps_ = 0;
};

}  // namespace shoal::simulator
