#pragma once

#include <prometheus/metric_family.h>

#include <string>
#include <vector>

#include "base/histogram.hpp"

namespace shoal::metrics {

using Families = std::vector<prometheus::MetricFamily>;
using SeriesLabels = std::vector<prometheus::ClientMetric::Label>;

/// Writes families of series, one after the other.
class Sheet {
 public:
  /// The bounds of a `Histogram` that are worth a series each.
  struct Buckets {
    Duration lowest;
    Duration highest;
  };

  /// Starts a family. As Prometheus has it, a name that ends in `_total` is a counter's.
  Sheet& family(const std::string& name, std::string help);

  /// Each adds to the latest family.
  void add(double value, SeriesLabels labels = {});
  void add(std::integral auto value, SeriesLabels labels = {}) {
    add(static_cast<double>(value), std::move(labels));
  }
  void add(const Histogram& histogram, Buckets buckets, SeriesLabels labels = {});

  Families take() { return std::move(families_); }

 private:
  Families families_;
};

}  // namespace shoal::metrics
