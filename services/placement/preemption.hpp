#pragma once

#include "placement/reservations.hpp"

namespace shoal::placement {

enum class Reclaim { not_owed, no_victims, possible };

/// What preemption could do now for the demand's next tasks.
Reclaim foresee_reclaim(const Ledger& ledger, const Demand& demand);

/// Takes lent capacity back for the queues that have been under their guarantee for `preempt_after`: it names
/// the slots to stop, and reserves their room for the starved work.
void review_guarantees(Ledger& ledger, Reservations& reservations, Decisions& out, Alarm& alarm);

}  // namespace shoal::placement
