#include "metrics/exposer.hpp"

#include <prometheus/collectable.h>
#include <prometheus/exposer.h>

#include <memory>

namespace shoal::metrics {
namespace {

class Collector final : public prometheus::Collectable {
 public:
  explicit Collector(std::function<Families()> collect) : collect_(std::move(collect)) {}

  [[nodiscard]] Families Collect() const override { return collect_(); }

 private:
  std::function<Families()> collect_;
};

struct Server {
  std::shared_ptr<Collector> collector;
  prometheus::Exposer exposer;
};

}  // namespace

void shoal_expose(const std::string& numeric_address, std::function<Families()> collect) {
  // Never destroyed, since the exposer would take two seconds over that.
  static auto* const server =
      new Server{std::make_shared<Collector>(std::move(collect)), prometheus::Exposer(numeric_address)};
  server->exposer.RegisterCollectable(server->collector);
}

}  // namespace shoal::metrics
