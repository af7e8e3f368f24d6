#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/print.hpp"

namespace shoal::cli {

void reload_command(Arguments& arguments) {
  const ClusterRequest request(arguments, "Print the queues that are then in force as JSON");
  Client client(request.access);
  client.ask(msg::Message::DONE, [](msg::Message::Builder out) { out.setReload(); });
  print_message("the scheduler has taken the new configuration\n");
  if (!request.json) return;
  const auto answer =
      client.ask(msg::Message::QUEUES, [](msg::Message::Builder out) { out.setListQueues(); });
  print(queues_json(answer->getQueues()));
}

}  // namespace shoal::cli
