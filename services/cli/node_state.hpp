#pragma once

#include <schema/client.capnp.h>

#include <string_view>

namespace shoal::cli {

inline std::string_view state_name(msg::Node::Reader node) {
  return node.getState() == msg::Node::State::UP ? "up" : "lost";
}

}  // namespace shoal::cli
