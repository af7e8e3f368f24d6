#include "cluster/metrics.hpp"

#include <optional>

#include "base/error.hpp"
#include "cluster/text.hpp"
#include "support/errors.hpp"

namespace shoal::test {

std::string http_get(const Port& port, std::string_view target) {
  const auto answer = port.exchange(fmt::format("GET {} HTTP/1.0\r\n\r\n", target));
  const auto headers_end = answer.find("\r\n\r\n");
  if (headers_end == std::string::npos || !contains(answer.substr(0, answer.find('\r')), " 200 ")) {
    fail(Fault::failed, "{} answered: {}", target, answer);
  }
  return answer.substr(headers_end + 4);
}

Metrics::Metrics(const Port& port) : text_(http_get(port, "/metrics")) {
  for (const auto& line : lines_of(text_)) {
    if (line.empty() || line.starts_with('#')) continue;
    const auto blank = line.rfind(' ');
    series_[line.substr(0, blank)] = std::stod(line.substr(blank + 1));
  }
}

double Metrics::sum(std::string_view name, std::string_view label) const {
  std::optional<double> total;
  for (const auto& [series, value] : series_) {
    if (series.substr(0, series.find('{')) == name && contains(series, label))
      total = total.value_or(0) + value;
  }
  if (!total) fail(Fault::failed, "there is no series {}{{{}}}", name, label);
  return *total;
}

}  // namespace shoal::test
