#pragma once

#include <functional>
#include <variant>

#include "metrics/figures.hpp"
#include "wire/address.hpp"

namespace shoal::metrics {

using Figures = std::variant<SchedulerFigures, WorkerFigures>;

/// Serves `/metrics` from threads of its own until the process ends, and calls `read` there once for each
/// scrape. Call it once. Throws an `invalid` error if it cannot listen.
void serve(const wire::Address& address, std::function<Figures()> read);

}  // namespace shoal::metrics
