#include <fmt/core.h>

#include "cli/client.hpp"
#include "cli/cluster_tables.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/node_state.hpp"
#include "cli/print.hpp"
#include "protocol/plan_codec.hpp"

namespace shoal::cli {
namespace {

/// Such as `cpu 1 of 4, memory 0 B of 8 GiB`.
std::string describe_use(msg::Node::Reader node) {
  auto used = protocol::decode_resources(node.getUsed());
  std::string text;
  for (const auto& [name, capacity] : protocol::decode_resources(node.getCapacity())) {
    text += fmt::format("{}{} {} of {}", text.empty() ? "" : ", ", name, format_amount(name, used[name]),
                        format_amount(name, capacity));
  }
  return text;
}

std::string describe_labels(msg::Node::Reader node) {
  std::string text;
  for (const auto label : node.getLabels()) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", view(label.getName()), view(label.getValue()));
  }
  return text;
}

}  // namespace

Table node_table(std::span<const msg::Node::Reader> nodes) {
  Table table;
  table.add({"NODE", "STATE", "RUNNING", "USED", "LABELS"});
  for (const auto node : nodes) {
    table.add({node.getName(), std::string(state_name(node)), std::to_string(node.getLeases()),
               describe_use(node), describe_labels(node)});
    table.mark_state(1);
  }
  return table;
}

void nodes_command(Arguments& arguments) {
  const ClusterRequest request(arguments);
  const auto answer =
      Client(request.access).ask(msg::Message::NODES, [](msg::Message::Builder out) { out.setListNodes(); });
  if (request.json) return print(nodes_json(answer->getNodes()));
  std::vector<msg::Node::Reader> nodes;
  for (const auto node : answer->getNodes()) nodes.push_back(node);
  print(node_table(nodes).text());
}

}  // namespace shoal::cli
