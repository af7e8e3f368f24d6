#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "placement/ranking.hpp"
#include "placement/shapes.hpp"
#include "resources/config.hpp"

/// The levels of the `FairTree`: queue, priority, user, job and demand. A FIFO queue has no level of users.
namespace shoal::placement {

/// A level that is charged for everything below it.
struct alignas(cache_line_bytes) Account : Contender {
  enum class Order : std::uint8_t {
    fixed,      ///< By a rank that never changes: priorities, and the jobs of a FIFO queue.
    share,      ///< By dominant share.
    guarantee,  ///< Queues: by how far they are from their guarantee.
  };

  Order order = Order::fixed;
  bool held = false;      ///< A job that waits for its user's other jobs to end.
  bool started = false;   ///< A job that has had a slot, and so counts against `user_max_jobs`.
  bool refunded = false;  ///< A queue that waits for `FairTree::finish_refunds`.
  /// When it was last served, in grants. It breaks ties, so that equals take turns.
  std::uint32_t turn = 0;
  Account* parent = nullptr;
  Ranking children;
  alignas(cache_line_bytes) Resources used;
};

static_assert(sizeof(Account) == Account::hot_bytes + sizeof(Resources) / 2);

struct Demand;
struct Job;

/// One user's standing in one leaf queue.
struct Member {
  Resources used;  ///< Kept only where the queue has a `user_min_share`.
  std::uint32_t jobs = 0;
  std::uint32_t running_jobs = 0;
  std::uint32_t waiting_demands = 0;
  std::uint32_t gang_slots = 0;
  Time gang_served = Time::min();  ///< When a reservation last started one of the user's gangs.
  /// By arrival, where the queue has a `user_max_jobs`. All of them are held while the user is at that limit.
  std::map<std::uint64_t, Job*> unstarted;
};

struct UserAccount : Account {
  std::uint32_t jobs = 0;
};

/// The jobs of one priority in one leaf queue. It is not charged.
struct Tier : Account {
  std::uint32_t jobs = 0;
  std::unordered_map<const Member*, DensePointer<UserAccount>> users;
};

/// Room below a queue's maximum that is set aside for a demand, as a `Hold` is on a node.
struct Earmark {
  const Demand* demand = nullptr;
  std::uint32_t tasks = 0;
  bool urgent = false;  ///< Tasks are being stopped to make the room.
};

/// What a leaf remembers of having to give room back, for lending.hpp.
struct Losses {
  ShapeMask started_since = 0;  ///< A summary of the shapes that it has started since the last one.
  bool any = false;
  Time next_stint = Time::min();
  Resources room;  ///< What it could hold with no other queue starved, as of the last review.
};

struct Queue : Account {
  bool leaf = true;
  bool capped = false;  ///< It has a maximum of its own, or an ancestor has.
  bool limits_users = false;
  bool has_users = true;        ///< As a level of the tree.
  double guaranteed_share = 1;  ///< Of the cluster, like `max_share`.
  double max_share = 1;
  double weight = 1;
  std::uint64_t running_slots = 0;  ///< This and the other counts are kept in leaves only.
  std::uint64_t waiting_tasks = 0;
  Losses losses;
  std::uint32_t waiting_users = 0;
  std::uint32_t jobs = 0;
  std::uint32_t index = 0;  ///< In `FairTree::queues`.
  std::uint32_t depth = 0;  ///< 0 for the root.
  Resources guarantee;
  Resources max;
  std::vector<Earmark> earmarks;  ///< One ordinary one, or any number of urgent ones.
  std::optional<Time> starved_since;
  Time next_claim = Time::min();  ///< A search for victims that found none is not repeated before this.
  QueueConfig config;
  std::map<Rank, Tier> tiers;
  std::unordered_map<std::string, Member> members;

  /// Null for the root.
  [[nodiscard]] Queue* above() const { return static_cast<Queue*>(parent); }
  /// Whether a user who has that many running jobs may start another.
  [[nodiscard]] bool allows_more_than(std::size_t running_jobs) const {
    return !config.user_max_jobs || running_jobs < *config.user_max_jobs;
  }
};

struct Job : Account {
  Queue* queue = nullptr;
  Member* member = nullptr;
  JobSpec spec;
  JobHandle id{};
  std::uint64_t arrival = 0;
  bool removed = false;  ///< It lingers until its last slot is released.
  std::vector<DemandId> demands;
};

/// The nodes that hold a demand's input.
struct Preferences {
  std::vector<NodeId> nodes;
  std::uint32_t next = 0;
};

struct alignas(cache_line_bytes) Demand : Contender {
  /// What a placement touches comes first.
  static constexpr std::size_t hot_bytes = cache_line_bytes;

  bool removed = false;  ///< It lingers until its last slot is released.
  bool was_preempted = false;
  bool awaits_stint = false;  ///< Room is being gathered for one.
  DemandId id{};
  Job* job = nullptr;
  Queue* queue = nullptr;
  Shape* shape = nullptr;
  std::uint32_t waiting = 0;
  std::uint32_t running = 0;
  std::unique_ptr<Preferences> preferred;  ///< Null for none.

  std::uint32_t reservations = 0;
  bool preemptible = true;
  Duration time_limit{};  ///< If its shape is timed.
  /// When it was first found in line for a reservation.
  std::optional<Time> blocked_since;
  /// Earlier is senior. A gang goes to the back when another of its user's is served.
  Time in_line_since;
  /// When the gathering for a stint began, and then when its tasks started; see lending.hpp.
  std::optional<Time> stint_start;
  Duration stint_length{};
  /// The first round after it was added, until its wait has been asked for.
  std::optional<Time> first_round;
  std::string name;

  /// How many tasks must be placed at once.
  [[nodiscard]] std::uint32_t batch() const { return shape->gang ? waiting : 1; }
  /// Until when a slot that started at that time may not be preempted.
  [[nodiscard]] Time shielded_until(Time start) const {
    return stint_start == start ? start + stint_length : Time::min();
  }
  /// Until when preemption may not take the room that is kept for it.
  [[nodiscard]] Time room_shielded_until() const {
    return awaits_stint && stint_start ? *stint_start + stint_length : Time::min();
  }
  /// When a task that starts at that time has ended at the latest.
  [[nodiscard]] Time latest_end(Time start) const { return shape->timed ? start + time_limit : Time::max(); }
};

}  // namespace shoal::placement
