#pragma once

#include "metrics/figures.hpp"
#include "metrics/sheet.hpp"

/// Figures as Prometheus series. No label names a job or a user, so their number stays bounded.
namespace shoal::metrics {

Families series_of(const SchedulerFigures& figures);
Families series_of(const WorkerFigures& figures);

}  // namespace shoal::metrics
