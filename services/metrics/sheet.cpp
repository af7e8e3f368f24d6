#include "metrics/sheet.hpp"

#include <limits>

namespace shoal::metrics {

using prometheus::MetricType;

Sheet& Sheet::family(const std::string& name, std::string help) {
  families_.push_back(
      {"shoal_" + name, std::move(help), name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge});
  return *this;
}

void Sheet::add(double value, SeriesLabels labels) {
  auto& metric = families_.back().metric.emplace_back();
  metric.label = std::move(labels);
  metric.counter.value = metric.gauge.value = value;
}

void Sheet::add(const Histogram& histogram, Buckets buckets, SeriesLabels labels) {
  families_.back().type = MetricType::Histogram;
  auto& metric = families_.back().metric.emplace_back();
  metric.label = std::move(labels);
  auto& [count, sum, cumulative] = metric.histogram;
  sum = histogram.sum_seconds;
  for (std::size_t i = 0; const Duration bound : Histogram::bounds) {
    count += histogram.counts.at(i++);
    if (buckets.lowest <= bound && bound <= buckets.highest) cumulative.push_back({count, to_seconds(bound)});
  }
  count += histogram.counts.back();
  cumulative.push_back({count, std::numeric_limits<double>::infinity()});
}

}  // namespace shoal::metrics
