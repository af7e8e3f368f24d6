// The commands that take a worker out of service, or back in.
#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/print.hpp"

namespace shoal::cli {
namespace {

void ask_about_worker(Arguments& arguments, void (msg::Message::Builder::*set)(capnp::Text::Reader)) {
  std::string name;
  arguments.operand("NODE", name);
  AccessOption access(arguments);
  arguments.parse();
  Client(access).ask_and_wait(msg::Message::DONE, [&](msg::Message::Builder out) { (out.*set)(name); });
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
