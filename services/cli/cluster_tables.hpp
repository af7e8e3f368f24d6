#pragma once

#include <schema/client.capnp.h>

#include <span>

#include "cli/table.hpp"

/// The tables of `queues` and `nodes`, which `top` shows too. Each is in its command's file.
namespace shoal::cli {

Table queue_table(capnp::List<msg::Queue>::Reader queues, std::size_t most);
Table node_table(std::span<const msg::Node::Reader> nodes);

}  // namespace shoal::cli
