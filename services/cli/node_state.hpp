#pragma once

#include <schema/client.capnp.h>

#include <array>
#include <string_view>

namespace shoal::cli {

inline std::string_view state_name(msg::Node::Reader node) {
  constexpr std::array<std::string_view, 4> names{"up", "lost", "draining", "drained"};
  return names.at(static_cast<std::size_t>(node.getState()));
}

}  // namespace shoal::cli
