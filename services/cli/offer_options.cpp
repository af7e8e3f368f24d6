#include "cli/offer_options.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/options.hpp"
#include "job/resource_names.hpp"

namespace shoal::cli {

OfferOptions::OfferOptions(Arguments& arguments) {
  arguments.repeated_option("--resource", "NAME=AMOUNT", resources_,
                            "Offer this much, such as cpu=4, instead of what the machine has; may repeat");
  arguments.repeated_option("--label", "KEY=VALUE", labels_, "Give the worker this label; may repeat");
}

actors::Offer OfferOptions::offer() const {
  actors::Offer offer;
  for (const auto& text : resources_) {
    const auto [name, amount] = split_assignment(text, "a resource; write NAME=AMOUNT, like memory=8GiB");
    job::refuse_misnamed_resource(name);
    const Amount offered = offer.resources[name] = parse_amount(name, amount);
    if (name == "memory" && offered > 0 && offered < static_cast<Amount>(mib)) {
      fail(Fault::invalid, "{} is less than 1 MiB; give a unit, as in memory=8GiB", quote(text));
    }
  }
  for (const auto& text : labels_) {
    const auto [key, value] = split_assignment(text, "a label; write KEY=VALUE, like disk=ssd");
    offer.labels[key] = value;
  }
  return offer;
}

}  // namespace shoal::cli
