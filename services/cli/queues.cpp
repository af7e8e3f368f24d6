#include "cli/client.hpp"
#include "cli/cluster_tables.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/print.hpp"
#include "protocol/plan_codec.hpp"

namespace shoal::cli {
namespace {

using QueueList = capnp::List<msg::Queue>::Reader;

/// Whether a queue at this depth follows the one at `index`, under the same ancestor.
bool branch_goes_on(QueueList queues, unsigned index, std::uint32_t depth) {
  do ++index;
  while (index < queues.size() && queues[index].getDepth() > depth);
  return index < queues.size() && queues[index].getDepth() == depth;
}

std::string tree_label(QueueList queues, unsigned index) {
  const auto depth = queues[index].getDepth();
  std::string label;
  for (std::uint32_t level = 1; level < depth; ++level)
    label += branch_goes_on(queues, index, level) ? "│  " : "   ";
  if (depth > 0) label += branch_goes_on(queues, index, depth) ? "├─ " : "└─ ";
  return label.append(view(queues[index].getPath()));
}

std::string describe_amounts(capnp::List<msg::NamedAmount>::Reader amounts) {
  auto named = protocol::decode_resources(amounts);
  std::erase_if(named, [](const auto& entry) { return entry.second == 0; });
  return named.empty() ? "-" : format_resources(named);
}

}  // namespace

Table queue_table(QueueList queues, std::size_t most) {
  Table table;
  table.add({"QUEUE", "JOBS", "RUNNING", "WAITING", "USED", "GUARANTEE", "HEADROOM"});
  for (unsigned index = 0; index < most; ++index) {
    const auto queue = queues[index];
    table.add({tree_label(queues, index), std::to_string(queue.getJobs()),
               std::to_string(queue.getRunningSlots()), std::to_string(queue.getWaitingTasks()),
               describe_amounts(queue.getUsed()), describe_amounts(queue.getGuarantee()),
               describe_amounts(queue.getHeadroom())});
  }
  return table;
}

void queues_command(Arguments& arguments) {
  const ClusterRequest request(arguments);
  const auto answer = Client(request.access).ask(msg::Message::QUEUES, [](msg::Message::Builder out) {
    out.setListQueues();
  });
  const auto queues = answer->getQueues();
  if (request.json) return print(queues_json(queues));
  print(queue_table(queues, queues.size()).text());
}

}  // namespace shoal::cli
