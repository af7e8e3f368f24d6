#pragma once

#include <prometheus/metric_family.h>

#include <vector>

#include "metrics/figures.hpp"

/// Figures as Prometheus series. No label names a job or a user, so their number stays bounded.
namespace shoal::metrics {

using Families = std::vector<prometheus::MetricFamily>;

Families series_of(const SchedulerFigures& figures);
Families series_of(const WorkerFigures& figures);

}  // namespace shoal::metrics
