#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <span>

#include "base/error.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/print.hpp"

namespace shoal::cli {
namespace {

struct Command {
  std::string_view group;
  std::string_view name;
  void (*run)(Arguments&);
  std::string_view summary;
};

constexpr std::string_view running = "Run jobs";
constexpr std::string_view following = "Follow jobs on a cluster";
constexpr std::string_view operating = "Operate a cluster";

constexpr auto commands = std::to_array<Command>({
    {running, "run", run_command, "Run a job and wait for it, on this machine or on a cluster"},
    {running, "submit", submit_command, "Queue a job on a cluster, and print its id"},
    {running, "check", check_command, "Validate a job file, and print its physical plan"},
    {running, "each", each_command, "Run a program once for each line of standard input, which replaces {}"},
    {running, "sql", sql_command, "Run a query over files of CSV, TSV, JSON Lines or Parquet"},
    {following, "jobs", jobs_command, "List the jobs"},
    {following, "status", status_command, "Show a job's state and its stages"},
    {following, "wait", wait_command, "Wait for a job, and exit as run would"},
    {following, "logs", logs_command, "Print the standard error of a job's tasks"},
    {following, "output", output_command, "Print what a submitted job prints, until it ends"},
    {following, "cancel", cancel_command, "Stop a job, and wait until it has ended"},
    {following, "retry", retry_command, "Submit a failed job again, and print the new id"},
    {following, "explain", explain_command, "Say why a job waits, and what would change that"},
    {operating, "scheduler", scheduler_command, "Start a cluster's scheduler"},
    {operating, "worker", worker_command, "Offer this machine to a cluster"},
    {operating, "nodes", nodes_command, "List the workers"},
    {operating, "queues", queues_command, "Draw the queues, with their use, guarantee and headroom"},
    {operating, "reload", reload_command, "Make the scheduler read its --config again"},
    {operating, "drain", drain_command, "Let a worker's tasks finish, and move its blocks to others"},
    {operating, "undrain", undrain_command, "Let a drained worker take tasks again"},
    {operating, "revoke", revoke_command, "Shut a worker out, and replace worker.access"},
    {operating, "user add", user_add_command, "Make an access file for a new user"},
    {operating, "user renew", user_renew_command, "Replace a user's access file; the user's jobs go on"},
    {operating, "user revoke", user_revoke_command, "End a user's access, and open connections"},
    {operating, "user list", user_list_command, "List the users"},
    {operating, "simulate", simulate_command,
     "Replay a workload through the scheduling code on a virtual clock"},
    {operating, "import-yarn", import_yarn_command, "Print the cluster.toml for YARN's scheduler files"},
});

std::string overview() {
  std::string text =
      "Shoal runs pipelines of commands, operators and SQL, on one machine or a shared cluster.\n\n"
      "Usage: shoal COMMAND [OPTIONS] [ARGUMENTS]\n";
  std::string_view group;
  for (const Command& command : commands) {
    if (command.group != group) text += fmt::format("\n{}:\n", group = command.group);
    text += fmt::format("  {:<12} {}\n", command.name, command.summary);
  }
  return text + "\nshoal COMMAND --help lists a command's options. shoal --version prints the version.\n";
}

const Command& find_command(std::string_view name) {
  std::vector<std::string> known;
  for (const Command& command : commands) {
    if (command.name == name) return command;
    known.emplace_back(command.name);
  }
  if (name.starts_with('-')) {
    fail(Fault::invalid, "{} is not a command, and options come after the command{}", quote(name),
         suggest(name, std::array<std::string, 2>{"--help", "--version"}));
  }
  fail(Fault::invalid, "{} is not a command{}", quote(name), suggest(name, known));
}

void dispatch(std::vector<std::string> words) {
  if (words.empty()) {
    print_message(overview() + '\n');
    fail(Fault::invalid, "name a command");
  }
  if (words[0] == "--version") return print("shoal " SHOAL_VERSION "\n");
  if (words[0] == "help" || words[0] == "--help" || words[0] == "-h") {
    if (words.size() == 1) return print(overview());
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  if (words[0] == "user") {
    if (words.size() == 1 || words[1].starts_with('-'))
      fail(Fault::invalid, "say which: user add, user renew, user revoke or user list");
    words[0] += ' ' + words[1];
    words.erase(words.begin() + 1);
  }
  const Command& command = find_command(words[0]);
  words.erase(words.begin());
  Arguments arguments(command.name, command.summary, std::move(words));
  command.run(arguments);
}

/// Otherwise a socket would take a closed stream's number, and get the results. Writes still fail.
void occupy_closed_streams() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(fd, F_GETFD) < 0) checked(::open("/dev/null", O_RDONLY), "cannot open /dev/null");
  }
}

Fault complain(const std::exception& problem, Fault fault) {
  print_message(fmt::format("error: {}\n", printable(problem.what())));
  return fault;
}

int exit_status_of(std::span<char*> words) {
  try {
    occupy_closed_streams();
    dispatch({words.begin(), words.end()});
    return 0;
  } catch (const OutputClosed& closed) {
    return static_cast<int>(closed.fault());
  } catch (const Error& error) {
    return static_cast<int>(complain(error, error.fault()));
  } catch (const std::exception& error) {
    return static_cast<int>(complain(error, Fault::failed));
  }
}

}  // namespace
}  // namespace shoal::cli

// NOLINTNEXTLINE(bugprone-exception-escape): only if reporting an error fails too
int main(int argc, char** argv) {
  // An embedded cluster's threads are still running, so no destructors may.
  ::_exit(shoal::cli::exit_status_of({argv + 1, argv + argc}));
}
