#pragma once

#include "placement/reservations.hpp"

namespace shoal::placement {

/// See `Allocator::why_impossible`.
std::optional<std::string> why_impossible(const Ledger& ledger, const NamedResources& resources,
                                          const Labels& labels, std::uint32_t tasks);

/// See `Allocator::explain`.
std::string explain(const Ledger& ledger, const Reservations& reservations, const Job& job);

}  // namespace shoal::placement
