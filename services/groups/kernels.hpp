#pragma once

#include <cstdint>
#include <string>

namespace shoal::groups {

/// Such as `sum of float64`, from a `Reduction`'s id.
std::string describe_reduction(std::uint8_t id, std::uint8_t element_bytes);

}  // namespace shoal::groups
