#pragma once

#include <memory>

#include "shoal/operator.hpp"

namespace shoal::operators {

/// Passes lines on in lower case, by Unicode's one-to-one mapping. Bytes that are not UTF-8 stay as they are.
std::unique_ptr<Sink> make_lowercaser(Sink& next);

}  // namespace shoal::operators
