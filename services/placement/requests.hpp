#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.hpp"
#include "base/time.hpp"
#include "resources/named.hpp"

/// What goes into the `Allocator`, and what comes out.
namespace shoal::placement {

// These are small numbers, fit to index a vector. One may be given out again once its owner is gone.
enum class NodeId : std::uint32_t {};
enum class JobHandle : std::uint32_t {};
enum class DemandId : std::uint32_t {};
enum class SlotId : std::uint32_t {};

// Nobody can type these two.
/// The key of the label for the Unix account that tasks run under. Explanations leave it out.
inline constexpr std::string_view account_label{"\0", 1};
/// As the value of a node's label, it matches whatever value a demand wants.
inline constexpr std::string_view any_value{"\0", 1};

struct JobSpec {
  std::string queue;  ///< Empty for the default one.
  std::string user;
  std::int32_t priority = 0;  ///< Higher goes first, within its queue.
  std::string name;           ///< For `explain` of the jobs behind it.
};

/// Tasks of one job that all ask for the same: a stage.
struct DemandSpec {
  std::string name;  ///< For `explain`.
  /// For each task, from `Allocator::resolve`. Tasks that ask for nothing are placed at once, past all
  /// limits.
  NamedResources resources;
  Labels labels;
  /// All waiting tasks get their slots in one round or none does, and they are preempted together.
  bool gang = false;
  /// How long a slot is held at most. Knowing it lets the task use gaps before a reservation.
  std::optional<Duration> time_limit;
  bool preemptible = true;
};

/// Room for one task of the demand, held until `release`.
struct Grant {
  SlotId slot{};
  DemandId demand{};
  NodeId node{};
};

/// Asks the caller to stop what runs in the slot, and then to release it. A slot is named at most once.
struct Preemption {
  SlotId slot{};
};

struct Decisions {
  std::vector<Grant> grants;
  std::vector<Preemption> preemptions;

  void clear() {
    grants.clear();
    preemptions.clear();
  }
};

}  // namespace shoal::placement
