#pragma once

#include <map>

#include "cluster/port.hpp"
#include "cluster/process.hpp"

namespace shoal::test {

Outcome promtool(const Words& arguments, std::string input = {});

/// A Prometheus server on loopback, which scrapes several times a second and keeps its data in `folder`.
class Prometheus {
 public:
  /// `jobs` has the addresses of each job's targets. Returns once it has scraped them all.
  Prometheus(const std::string& folder, const std::map<std::string, Words>& jobs);

  /// Whether the expression has been a number above 0 at any time in the last minute. Throws if it is wrong.
  [[nodiscard]] bool has_been_positive(std::string_view expression) const;

 private:
  Port port_;
  Process process_;
};

}  // namespace shoal::test
