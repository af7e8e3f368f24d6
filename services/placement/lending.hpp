#pragma once

#include "placement/ledger.hpp"

/// The terms on which a leaf that has had to give room back may borrow again. Without them it would take what
/// preemption has just freed, and be preempted in turn, for ever.
///
/// A request that cannot run at all beside the other queues' guarantees gets *stints*: times in which it is
/// not preempted. Each is twice as long as the last that was too short, so the work ends at last. They are
/// spaced so that on average they use no more than the leaf's guarantee.
namespace shoal::placement {

/// Works out `Losses::room` afresh, on which the two questions below depend.
void review_lending(const Ledger& ledger);

/// True if the demand's next tasks would take room that another queue is guaranteed and could use.
bool would_encroach(const Demand& demand);

enum class Lending { refused, allowed, for_a_stint };

/// Whether room may be kept for the demand, ahead of the fair order.
Lending lending_for(const Ledger& ledger, const Demand& demand);

/// Begins the gathering of room for a stint, or the run that follows.
void begin_stint(const Ledger& ledger, Demand& demand);

/// Takes note that preemption has taken a slot of the demand's, or room that was kept for it.
void note_loss(const Ledger& ledger, Demand& demand, bool ends_stint);

}  // namespace shoal::placement
