#pragma once

#include "actors/daemons.hpp"
#include "cli/arguments.hpp"

namespace shoal::cli {

/// `--resource` and `--label`, for a worker and for the embedded one.
class OfferOptions {
 public:
  explicit OfferOptions(Arguments& arguments);

  [[nodiscard]] bool given() const { return !resources_.empty() || !labels_.empty(); }
  [[nodiscard]] actors::Offer offer() const;

 private:
  std::vector<std::string> resources_;
  std::vector<std::string> labels_;
};

}  // namespace shoal::cli
