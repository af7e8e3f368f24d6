#pragma once

#include "placement/reservations.hpp"

namespace shoal::placement {

/// See `Allocator::why_impossible`.
std::optional<std::string> why_impossible(const Ledger& ledger, const NamedResources& resources,
                                          const Labels& labels, std::uint32_t tasks);

/// Why tasks of that size in all could not start even if the leaf had nothing else; or nothing if they could.
std::optional<std::string> why_above_maximum(const Ledger& ledger, const Queue& leaf, const Resources& size);

/// See `Allocator::explain`.
std::string explain(const Ledger& ledger, const Reservations& reservations, const Job& job);

}  // namespace shoal::placement
