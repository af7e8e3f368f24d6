#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/print.hpp"

namespace shoal::cli {

void reload_command(Arguments& arguments) {
  AccessOption access(arguments);
  arguments.parse();

  Client(access).ask(msg::Message::DONE, [](msg::Message::Builder out) { out.setReload(); });
  print_message("the scheduler has taken the new configuration\n");
}

}  // namespace shoal::cli
