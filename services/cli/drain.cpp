// The commands that take a worker out of service, or back in.
#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/print.hpp"

namespace shoal::cli {
namespace {

void ask_about_worker(Arguments& arguments, void (msg::Message::Builder::*set)(capnp::Text::Reader)) {
  std::string name;
  arguments.operand("NODE", name);
  AccessOption access(arguments);
  bool json = false;
  arguments.flag("--json", json, "Print the worker's new state as JSON");
  arguments.parse();
  Client client(access);
  client.ask_and_wait(msg::Message::DONE, [&](msg::Message::Builder out) { (out.*set)(name); });
  if (!json) return;
  const auto answer = client.ask(msg::Message::NODES, [](msg::Message::Builder out) { out.setListNodes(); });
  print(node_json(answer->getNodes(), name));
}

}  // namespace

void drain_command(Arguments& arguments) { ask_about_worker(arguments, &msg::Message::Builder::setDrain); }

void undrain_command(Arguments& arguments) {
  ask_about_worker(arguments, &msg::Message::Builder::setUndrain);
}

void revoke_command(Arguments& arguments) {
  ask_about_worker(arguments, &msg::Message::Builder::setRevokeWorker);
  print_message(
      "the scheduler has written a new worker.access, which workers need from their next start on\n");
}

}  // namespace shoal::cli
