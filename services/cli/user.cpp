#include <unistd.h>

#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/print.hpp"
#include "cli/table.hpp"

namespace shoal::cli {
namespace {

/// What `user add` and `user renew` take.
struct UserOptions {
  UserOptions(Arguments& arguments, const char* operand) : access(arguments) {
    arguments.operand(operand, name);
    arguments.option("--output", "FILE", output, "Where to write the user's access file");
    arguments.option("--unix-user", "ACCOUNT", account, "The account that the user's tasks run under");
    arguments.flag("--json", json, "Print the name and the access file's path as JSON");
    arguments.parse();
  }

  /// Only the user's own access file is ever replaced.
  void require_place_for_output() const {
    if (!output) fail(Fault::invalid, "say where to write the access file, with --output FILE");
    const auto folder = std::filesystem::absolute(*output).parent_path();
    checked(::access(folder.c_str(), W_OK), "cannot write " + quote(*output), Fault::invalid);
    if (::access(output->c_str(), F_OK) != 0) return;
    if (identity_of(wire::load_access(*output).credentials) != wire::Identity{wire::Role::user, name})
      fail(Fault::invalid, "{} is another's access file; name another --output", quote(*output));
  }

  /// The private key never leaves this machine.
  void issue(msg::User::Builder (msg::Message::Builder::*init)()) const {
    Client client(access);
    require_place_for_output();
    auto keys = wire::make_key_pair();
    const auto answer = client.ask(msg::Message::CERTIFICATE, [&](msg::Message::Builder out) {
      auto user = (out.*init)();
      user.setName(name);
      user.setAccount(account.value_or(""));
      user.setPublicKey(keys.public_key);
    });
    const wire::Access& own = *client.access();
    wire::save_access({own.address, {own.credentials.authority, answer->getCertificate(), keys.private_key}},
                      *output);
    if (json) print(user_json(name, output));
  }

  AccessOption access;
  std::string name;
  std::optional<std::string> output;
  std::optional<std::string> account;
  bool json = false;
};

}  // namespace

void user_add_command(Arguments& arguments) {
  UserOptions options(arguments, "NAME");
  options.issue(&msg::Message::Builder::initAddUser);
  if (!options.account)
    print_message("with no --unix-user, the user can look at the cluster but not run jobs\n");
}

void user_renew_command(Arguments& arguments) {
  UserOptions options(arguments, "USER");
  if (options.name != "admin") return options.issue(&msg::Message::Builder::initRenewUser);
  if (options.output || options.account)
    fail(Fault::invalid,
         "the scheduler writes admin.access in its own folder; leave out --output and --unix-user");
  Client(options.access).ask(msg::Message::DONE, [](msg::Message::Builder out) {
    out.initRenewUser().setName("admin");
  });
  print_message("the scheduler has written a new admin.access; copies of the old one are refused\n");
  if (options.json) print(user_json(options.name));
}

void user_revoke_command(Arguments& arguments) {
  std::string name;
  arguments.operand("USER", name);
  AccessOption access(arguments);
  bool json = false;
  arguments.flag("--json", json, "Print the name as JSON");
  arguments.parse();

  Client(access).ask(msg::Message::DONE, [&](msg::Message::Builder out) { out.setRevokeUser(name); });
  if (json) print(user_json(name));
}

void user_list_command(Arguments& arguments) {
  const ClusterRequest request(arguments);
  const auto answer =
      Client(request.access).ask(msg::Message::USERS, [](msg::Message::Builder out) { out.setListUsers(); });
  if (request.json) return print(users_json(answer->getUsers()));
  Table table;
  table.add({"NAME", "UNIX USER"});
  for (const auto user : answer->getUsers()) table.add({user.getName(), user.getAccount()});
  print(table.text());
}

}  // namespace shoal::cli
