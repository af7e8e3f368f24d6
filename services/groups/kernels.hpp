#pragma once

#include <cstdint>
#include <string>

#include "shoal/element.hpp"

namespace shoal::groups {

/// Such as `float64`.
std::string describe_number(Element element);

/// Such as `sum of float64`, from a `Reduction`'s id.
std::string describe_reduction(std::uint8_t id, std::uint8_t element_bytes);

}  // namespace shoal::groups
