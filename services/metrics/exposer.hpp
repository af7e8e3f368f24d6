#pragma once

#include <functional>
#include <string>

#include "metrics/sheet.hpp"

namespace shoal::metrics {

/// The entry of the module in metrics/module. It serves `/metrics` until the process ends.
extern "C" [[gnu::visibility("default")]] void shoal_expose(const std::string& numeric_address,
                                                            std::function<Families()> collect);

}  // namespace shoal::metrics
