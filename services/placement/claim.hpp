#pragma once

#include <unordered_set>

#include "placement/expected_use.hpp"
#include "placement/ledger.hpp"

namespace shoal::placement {

/// A slot that could be stopped.
struct Borrowing {
  SlotId slot{};
  std::uint32_t queue = 0;  ///< Its leaf's index.
};

/// The search for victims on behalf of one demand. It changes nothing but its own copy of the expected use.
class Claim {
 public:
  /// Looks for room for `tasks` of the demand's, among the slots that could be stopped.
  Claim(const Ledger& ledger, const Demand& demand, std::uint32_t tasks, ExpectedUse use,
        std::span<const Borrowing> youngest_first);

  /// How many tasks would fit.
  [[nodiscard]] std::uint32_t found() const { return found_; }
  /// True if some victims were chosen for tasks that then found no room. A smaller claim may need fewer.
  [[nodiscard]] bool is_wasteful() const { return stopped_for_ > found_; }
  [[nodiscard]] const std::vector<SlotId>& victims() const { return victims_; }
  [[nodiscard]] bool stops_gang(const Demand& gang) const { return gangs_.contains(&gang); }
  [[nodiscard]] std::vector<Portion> portions() const;

 private:
  struct Site {
    Resources room;     ///< Free or freed by its victims, less what its tasks take.
    Resources offered;  ///< By its candidates.
    std::vector<SlotId> candidates;
    std::uint32_t tasks = 0;
  };

  [[nodiscard]] std::vector<SlotId> within_reach(std::span<const Borrowing> borrowings) const;
  void make_headroom(std::span<const SlotId> youngest_first);
  void consider(SlotId id);
  void choose_victims(Site& site);
  [[nodiscard]] std::vector<SlotId> needed_candidates(const Site& site) const;
  [[nodiscard]] bool is_usable(NodeId node) const;
  [[nodiscard]] bool may_take(const Slot& slot, TypeSet lacking) const;
  Amount deduct(const Demand& victim);
  void take(SlotId id);
  Site& site_of(NodeId node);
  void settle(Site& site);

  const Ledger& ledger_;
  const Demand& demand_;
  Resources request_;
  std::uint32_t wanted_;
  std::uint32_t found_ = 0;
  std::uint32_t stopped_for_ = 0;  ///< The tasks that victims were chosen for before any node was.
  ExpectedUse use_;
  std::map<NodeId, Site> sites_;
  std::vector<SlotId> victims_;
  std::unordered_set<const Demand*> gangs_;
};

}  // namespace shoal::placement
