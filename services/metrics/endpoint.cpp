#include "metrics/endpoint.hpp"

#include <prometheus/collectable.h>
#include <prometheus/exposer.h>

#include "base/error.hpp"
#include "metrics/series.hpp"
#include "wire/sockets.hpp"

namespace shoal::metrics {
namespace {

class Collector final : public prometheus::Collectable {
 public:
  explicit Collector(std::function<Figures()> read) : read_(std::move(read)) {}

  [[nodiscard]] Families Collect() const override {
    return std::visit([](const auto& figures) { return series_of(figures); }, read_());
  }

 private:
  std::function<Figures()> read_;
};

/// The exposer takes only numeric addresses, and does not say why it fails; a trial settles both.
std::string usable(const wire::Address& address) {
  return to_string(wire::local_address(wire::listen_on(address).get()));
}

}  // namespace

struct Endpoint::Server {
  std::shared_ptr<Collector> collector;
  prometheus::Exposer exposer;
};

Endpoint::Endpoint(const wire::Address& address, std::function<Figures()> read)
    : server_(
          new Server{std::make_shared<Collector>(std::move(read)), prometheus::Exposer(usable(address))}) {
  server_->exposer.RegisterCollectable(server_->collector);
}

Endpoint::~Endpoint() = default;

}  // namespace shoal::metrics
