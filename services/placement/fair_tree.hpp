#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <span>

#include "placement/accounts.hpp"
#include "placement/pool.hpp"
#include "resources/shares.hpp"

namespace shoal::placement {

/// The children of each queue, by its path.
using QueueFamilies = std::map<std::string_view, std::vector<const QueueConfig*>>;

/// Whether a search passes over the demands that a queue's maximum holds back.
enum class Maximums { obeyed, ignored };

/// Knows whose turn it is. Every level keeps its waiting children in order, with the shapes that they wait
/// for, so a charge touches one path, and the search for the next demand seldom leaves one. It knows no
/// nodes.
class FairTree {
 public:
  /// Must change nothing: it may be asked about several demands before one is chosen.
  using Filter = absl::FunctionRef<bool(const Demand&)>;

  explicit FairTree(ShapeTable& shapes) : shapes_(shapes) {}

  /// Replaces the queues, and moves the jobs to the new ones. `rescale` must follow.
  void configure(std::span<const QueueConfig> configs);
  /// Takes a new capacity for the cluster, which changes every share.
  void rescale(const Resources& capacity);
  /// Takes note that shapes have come or gone.
  void reshape();

  Job& add_job(const JobSpec& spec);
  /// Each of these two frees the object once it has no slots.
  void remove_job(Job& job);
  void remove_demand(Demand& demand);
  Demand& add_demand(Job& job, Shape& shape);
  void set_waiting(Demand& demand, std::uint32_t tasks);

  void charge(Demand& demand);
  /// May free the demand and its job.
  void refund(Demand& demand);
  /// Must follow any number of refunds. Each queue then moves in the order once.
  void finish_refunds();

  /// The first demand in the fair order that has one of the shapes, keeps within every maximum and passes the
  /// filter; or null.
  [[nodiscard]] Demand* first(const ShapeSet& shapes, Filter filter) const {
    return first_in(root(), shapes, filter);
  }
  [[nodiscard]] Demand* first_in(const Queue& queue, const ShapeSet& shapes, Filter filter,
                                 Maximums maximums = Maximums::obeyed) const;
  /// As `first`, among the jobs in this job's queue that have a higher priority, and past any maximum.
  [[nodiscard]] Demand* first_above(const Job& job, const ShapeSet& shapes, Filter filter) const;

  /// The queue, at or above the demand's, whose maximum leaves no room for its next tasks; or null.
  [[nodiscard]] static const Queue* capping(const Demand& demand);
  /// True if `user_min_share` puts the demand's user behind the queue's other users.
  [[nodiscard]] bool over_user_limit(const Demand& demand) const;
  /// What the queue could take now.
  [[nodiscard]] Resources headroom(const Queue& queue) const;

  [[nodiscard]] const Queue& root() const { return *queues_.front(); }
  /// The root first, and each followed by its descendants.
  [[nodiscard]] std::span<const std::unique_ptr<Queue>> queues() const { return queues_; }
  [[nodiscard]] const ShareScale& scale() const { return scale_; }
  /// Waiting demands that ask for nothing. They stand in no line.
  [[nodiscard]] std::span<Demand* const> free_demands() const { return free_demands_; }

  Pool<JobHandle, Job, 1> jobs;
  Pool<DemandId, Demand, 1> demands;

 private:
  void add_queues(Queue& parent, const QueueFamilies& families);
  [[nodiscard]] Queue& leaf_for(const JobSpec& spec) const;
  void attach(Job& job, Queue& queue);
  void detach(Job& job);
  void start(Job& job);
  void apply_job_limit(const Queue& queue, const Member& member);
  void count_waiting(const Demand& demand, bool waits);
  void free_if_done(Demand& demand);
  void free_if_done(Job& job);

  [[nodiscard]] Rank rank_of(const Queue& queue, TypeSet types) const;
  [[nodiscard]] Rank rank_of(const Account& account) const;
  [[nodiscard]] Rank rank_by_share(const Account& account) const;
  void rerank(Account& account);
  void rerank(Queue& queue);
  template <class Change>
  void change_within_queue(const Demand& demand, Change change);
  void relist_upwards(Job& job);
  void rerank_all();
  std::uint32_t next_turn();
  void restart_turns();
  [[nodiscard]] ShapeSet below_maximum(const Queue& queue) const;
  [[nodiscard]] Demand* first_of_children(const Queue& queue, const ShapeSet& shapes, Filter filter,
                                          Maximums maximums) const;
  [[nodiscard]] Demand* first_in_leaf(const Queue& leaf, const ShapeSet& shapes, Filter filter,
                                      Maximums maximums) const;

  ShapeTable& shapes_;
  std::vector<std::unique_ptr<Queue>> queues_;
  std::map<std::string_view, Queue*> by_path_;
  std::vector<Demand*> free_demands_;
  std::vector<Queue*> refunded_;  ///< The first `refunded_count_` of these.
  std::size_t refunded_count_ = 0;
  ShareScale scale_;
  /// Queues are listed by their share of these types, which is a lower bound of the share that decides.
  TypeSet common_types_ = ~TypeSet{};
  TypeSet deciding_types_ = 0;  ///< Shares skip the others, so a plentiful type costs nothing.
  std::uint32_t turn_ = 0;
  std::uint64_t arrivals_ = 0;
};

}  // namespace shoal::placement
