#pragma once

#include <cstdint>
#include <string_view>

#include "shoal/layout.hpp"

namespace shoal::files {

/// Throws an `invalid` error that starts with `what`, unless `bytes` are whole elements that fit in the
/// layout from element `position` on.
void require_room(const Layout& layout, std::uint64_t element_bytes, std::uint64_t position,
                  std::uint64_t bytes, std::string_view what);

}  // namespace shoal::files
