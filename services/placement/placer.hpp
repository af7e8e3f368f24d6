#pragma once

#include "placement/ledger.hpp"

namespace shoal::placement {

/// Hands out the room that is free now: to the first demand in the fair order that fits, again and again.
class Placer {
 public:
  explicit Placer(Ledger& ledger) : ledger_(ledger) {}

  /// Afterwards, no waiting task fits anywhere that it may use.
  void fill(Decisions& out);

  /// Starts the gang if all of it fits, on the nodes that are held for it and any others.
  bool start_gang(Demand& demand, std::span<const NodeId> held, Decisions& out);

 private:
  /// The last demand of a shape that found no room. Room only shrinks during `fill`, so one that is no
  /// smaller and no shorter need not look.
  struct Refusal {
    std::uint64_t fill = 0;
    const Shape* shape = nullptr;
    std::uint32_t tasks = 0;
    Duration time_limit{};
  };

  void fill_with(Decisions& out, FairTree::Filter may_start);
  void place_free_demands(Decisions& out);
  bool fits(const Demand& demand);
  /// Leaves the places for the demand's batch in `portions_`, packed on as few nodes as come in turn.
  bool find_portions(const Demand& demand, std::span<const NodeId> held);
  NodeId choose_node(Demand& demand);

  Ledger& ledger_;
  NodeId cursor_{};  ///< Searches start here, past the last choice, so that successive tasks spread out.
  std::vector<Portion> portions_;
  std::uint64_t fills_ = 0;
  std::array<Refusal, shapes_per_page> refusals_;
};

}  // namespace shoal::placement
