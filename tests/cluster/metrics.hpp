#pragma once

#include <map>
#include <string>
#include <string_view>

#include "cluster/port.hpp"

namespace shoal::test {

/// The body of the answer to a GET. Throws unless its status is 200.
std::string http_get(const Port& port, std::string_view target);

/// One reading of a daemon's /metrics.
class Metrics {
 public:
  explicit Metrics(const Port& port);

  [[nodiscard]] const std::string& text() const { return text_; }
  /// By the whole series, such as `shoal_jobs{state="running"}`.
  [[nodiscard]] const std::map<std::string, double>& series() const { return series_; }

  /// The sum of a metric's series whose labels hold this text, such as `kind="lease"`. Throws if there is
  /// none.
  [[nodiscard]] double sum(std::string_view name, std::string_view label = {}) const;

 private:
  std::string text_;
  std::map<std::string, double> series_;
};

}  // namespace shoal::test
