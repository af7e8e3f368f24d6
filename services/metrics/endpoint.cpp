#include "metrics/endpoint.hpp"

#include "base/module.hpp"
#include "metrics/exposer.hpp"
#include "metrics/series.hpp"
#include "wire/sockets.hpp"

namespace shoal::metrics {

void serve(const wire::Address& address, std::function<Figures()> read) {
  // The exposer takes only numeric addresses, and does not say why it fails; a trial settles both.
  const auto usable = to_string(wire::local_address(wire::listen_on(address).get()));
  void* entry = load_module("libshoal-metrics.so", "shoal_expose");
  reinterpret_cast<decltype(&shoal_expose)>(entry)(usable, [read = std::move(read)] {
    return std::visit([](const auto& figures) { return series_of(figures); }, read());
  });
}

}  // namespace shoal::metrics
