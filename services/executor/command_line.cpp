#include "executor/command_line.hpp"

#include <fmt/core.h>
#include <pwd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>

#include "blocks/fields.hpp"

namespace shoal::executor {
namespace {

using Variables = std::map<std::string, std::string>;

void add_variables(Variables& variables, capnp::List<capnp::Text>::Reader assignments) {
  for (const auto text : assignments) {
    const auto assignment = view(text);
    const auto equals = assignment.find('=');
    if (equals != std::string_view::npos)
      variables[std::string(assignment.substr(0, equals))] = assignment.substr(equals + 1);
  }
}

Variables variables_of(msg::Stage::Reader stage, capnp::List<capnp::Text>::Reader further) {
  Variables variables;
  add_variables(variables, stage.getEnvironment().getVariables());
  if (!variables.contains("HOME")) {
    if (const passwd* account = ::getpwuid(::getuid())) variables["HOME"] = account->pw_dir;
  }
  // So that `sort` and `join` agree with Shoal's order.
  variables.erase("LC_ALL");
  variables["LC_COLLATE"] = "C";
  add_variables(variables, further);
  variables["SHOAL_JOB"] = std::to_string(stage.getJob());
  variables["SHOAL_TASKS"] = std::to_string(stage.getTasks());
  for (const char* later :
       {"SHOAL_ATTEMPT", "SHOAL_WORKER", "SHOAL_TASK", "SHOAL_FILE", "CUDA_VISIBLE_DEVICES"}) {
    variables.erase(later);
  }
  return variables;
}

void replace_placeholders(std::string& argument, std::string_view item) {
  for (auto at = argument.find("{}"); at != std::string::npos; at = argument.find("{}", at + item.size())) {
    argument.replace(at, 2, item);
  }
}

/// As a shell reports it: `bash -c` replaces itself with a lone command, so its signal may come directly.
int shell_status(int wait_status) {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool is_shell_operator(std::string_view argument) {
  return argument == "|" || argument == "&&" || argument == "||" || argument == ">" || argument == ">>" ||
         argument == "<";
}

}  // namespace

std::vector<std::string> environment_of(msg::Stage::Reader stage, capnp::List<capnp::Text>::Reader further) {
  std::vector<std::string> environment;
  for (const auto& [name, value] : variables_of(stage, further))
    environment.push_back(fmt::format("{}={}", name, value));
  return environment;
}

CommandLine::CommandLine(msg::Stage::Reader stage, msg::Command::Reader command)
    : command_(command), stage_variables_(environment_of(stage, command.getEnvironment())) {
  constexpr std::string_view path = "PATH=";
  const auto stated =
      std::ranges::find_if(stage_variables_, [&](auto& variable) { return variable.starts_with(path); });
  search_path_ = stated != stage_variables_.end() ? stated->substr(path.size()) : "/usr/bin:/bin";
  for (auto rest = view(command.getItems()); !rest.empty();) {
    items_.push_back(rest.substr(0, rest.find('\0')));
    rest.remove_prefix(std::min(rest.size(), items_.back().size() + 1));
  }
}

void CommandLine::set_lease(const Lease& lease, msg::Slot::Reader slot,
                            const std::vector<std::string>& gang_variables) {
  lease_variables_ = {fmt::format("SHOAL_ATTEMPT={}", lease.attempt),
                      fmt::format("SHOAL_WORKER={}", view(slot.getWorkerName())),
                      fmt::format("CUDA_VISIBLE_DEVICES={}", view(slot.getGpus()))};
  for (const std::string& variable : gang_variables) {
    const auto name = variable.substr(0, variable.find('=') + 1);
    std::erase_if(stage_variables_, [&](const std::string& other) { return other.starts_with(name); });
    lease_variables_.push_back(variable);
  }
}

void CommandLine::set_task(TaskIndex task, const std::optional<std::string>& sole_file) {
  task_variables_ = {fmt::format("SHOAL_TASK={}", task)};
  file_ = sole_file;
  if (sole_file) task_variables_.push_back("SHOAL_FILE=" + *sole_file);
  variable_pointers_.clear();
  for (auto* variables : {&stage_variables_, &lease_variables_, &task_variables_}) {
    for (auto& variable : *variables) variable_pointers_.push_back(variable.data());
  }
  variable_pointers_.push_back(nullptr);

  if (!items_.empty()) item_ = items_.at(task);
  arguments_.clear();
  for (const auto argument : command_.getArguments()) {
    arguments_.emplace_back(view(argument));
    if (item_) replace_placeholders(arguments_.back(), *item_);
  }
  argument_pointers_.clear();
  for (auto& argument : arguments_) argument_pointers_.push_back(argument.data());
  argument_pointers_.push_back(nullptr);
}

bool CommandLine::accepts(int wait_status) const {
  const int status = shell_status(wait_status);
  for (const auto allowed : command_.getOkExit()) {
    if (allowed == status) return true;
  }
  return false;
}

std::string_view CommandLine::advice(int wait_status, std::string_view errors) const {
  const int status = shell_status(wait_status);
  // `shoal each` has no ok_exit.
  if (!item_ && status == 128 + SIGPIPE) {
    return "a pipe's reader, such as head, stopped early, and later commands may have been skipped; write "
           "`|| [ $? = 141 ]` after that pipeline, or state ok_exit = [0, 141] if nothing is lost";
  }
  if (!item_ && status == 1 && errors.empty() &&
      std::ranges::any_of(arguments_, [](std::string_view text) { return mentions(text, "grep"); })) {
    return "grep exits with 1 when nothing matches; if that is no failure, state ok_exit = [0, 1]";
  }
  // What bash and env say of a script that they cannot start.
  if ((status == 126 || status == 127) && (mentions(errors, "required file not found") ||
                                           mentions(errors, "bad interpreter") || mentions(errors, "\\r"))) {
    return "a script's #! line may end in CR, or name a missing interpreter; save it with LF line ends";
  }
  if (std::ranges::any_of(arguments_, is_shell_operator)) {
    return "no shell is involved, so |, > and the like reach the program as arguments; run them with sh -c";
  }
  return {};
}

}  // namespace shoal::executor
