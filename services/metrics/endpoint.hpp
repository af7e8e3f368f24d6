#pragma once

#include <functional>
#include <memory>
#include <variant>

#include "metrics/figures.hpp"
#include "wire/address.hpp"

namespace shoal::metrics {

using Figures = std::variant<SchedulerFigures, WorkerFigures>;

/// Serves `/metrics` from threads of its own, and calls `read` there once for each scrape.
class Endpoint {
 public:
  /// Throws an `invalid` error if it cannot listen.
  Endpoint(const wire::Address& address, std::function<Figures()> read);
  /// Takes two seconds, so a daemon exits without it.
  ~Endpoint();

 private:
  struct Server;
  std::unique_ptr<Server> server_;
};

}  // namespace shoal::metrics
