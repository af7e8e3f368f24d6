#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <exception>
#include <span>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "cli/candidates.hpp"
#include "cli/command_table.hpp"
#include "cli/print.hpp"
#include "cli/terminal.hpp"

namespace shoal::cli {
namespace {

std::string help_line(const Command& command) {
  return fmt::format("  {:<12} {}\n", command.name, command.summary);
}

std::string overview() {
  std::string text =
      "Shoal runs pipelines of commands, operators and SQL, on one machine or a shared cluster.\n\n"
      "Usage: shoal COMMAND [OPTIONS] [ARGUMENTS]\n";
  std::string_view group;
  for (const Command& command : all_commands()) {
    if (command.group != group) text += fmt::format("\n{}:\n", group = command.group);
    text += help_line(command);
  }
  return text +
         "\nshoal COMMAND --help gives its options and examples. shoal --version prints the version.\n";
}

/// Of a word such as `user`.
std::string overview_of(std::string_view word) {
  std::string text = fmt::format("Usage: shoal {} COMMAND [OPTIONS] [ARGUMENTS]\n\n", word);
  for (const auto* command : subcommands_of(word)) text += help_line(*command);
  return text;
}

[[noreturn]] void refuse_command(std::string_view name) {
  if (name.starts_with('-')) {
    fail(Fault::invalid, "{} is not a command, and options come after the command{}", quote(name),
         suggest(name, std::array<std::string, 2>{"--help", "--version"}));
  }
  // A name of two words is compared with whole names, and another with their first words.
  const bool whole = name.find(' ') != std::string_view::npos;
  std::vector<std::string> known;
  for (const Command& command : all_commands()) {
    const auto space = command.name.find(' ');
    if (!whole || space != std::string_view::npos)
      known.emplace_back(command.name.substr(0, whole ? command.name.size() : space));
  }
  known.erase(std::ranges::unique(known).begin(), known.end());
  fail(Fault::invalid, "{} is not a command{}", quote(name), suggest(name, known));
}

bool asks_for_help(std::string_view word) { return word == "help" || word == "--help" || word == "-h"; }

void dispatch(std::vector<std::string> words) {
  if (words.empty()) {
    print_message(overview() + '\n');
    fail(Fault::invalid, "name a command");
  }
  if (words[0] == "--version") return print("shoal " SHOAL_VERSION "\n");
  if (words[0] == "__complete") return print_candidates(std::span(words).subspan(1));
  if (asks_for_help(words[0])) {
    if (words.size() == 1) return print(overview());
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  if (!subcommands_of(words[0]).empty()) {
    if (words.size() > 1 && asks_for_help(words[1])) return print(overview_of(words[0]));
    if (words.size() == 1 || words[1].starts_with('-')) {
      print_message(overview_of(words[0]) + '\n');
      fail(Fault::invalid, "name one of these commands");
    }
    words[0] += ' ' + words[1];
    words.erase(words.begin() + 1);
  }
  const Command* command = find_command(words[0]);
  if (command == nullptr) refuse_command(words[0]);
  words.erase(words.begin());
  Arguments arguments(command->name, command->summary, std::move(words), command->examples);
  command->run(arguments);
}

/// Otherwise a socket would take a closed stream's number, and get the results. Writes still fail.
void occupy_closed_streams() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(fd, F_GETFD) < 0) checked(::open("/dev/null", O_RDONLY), "cannot open /dev/null");
  }
}

Fault complain(const std::exception& problem, Fault fault) {
  if (log::is_json()) {
    log::error("{}", problem.what());
    return fault;
  }
  print_message(
      fmt::format("{} {}\n", paint("error:", Colour::red, STDERR_FILENO), printable(problem.what())));
  return fault;
}

/// For an exception that no caller can take, as in an actor.
[[noreturn]] void exit_with_uncaught() {
  try {
    if (const auto uncaught = std::current_exception()) std::rethrow_exception(uncaught);
  } catch (const std::exception& error) {
    ::_exit(static_cast<int>(complain(error, Fault::failed)));
  }
  std::abort();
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
  std::set_terminate(shoal::cli::exit_with_uncaught);
  // An embedded cluster's threads are still running, so no destructors may.
  ::_exit(shoal::cli::exit_status_of({argv + 1, argv + argc}));
}
