#include "cli/submission.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "protocol/plan_codec.hpp"

namespace shoal::cli {
namespace {

std::string working_folder() {
  std::array<char, PATH_MAX> path{};
  if (::getcwd(path.data(), path.size()) == nullptr) {
    throw_system_error("cannot find the working folder", Fault::invalid);
  }
  return path.data();
}

mode_t current_umask() {
  // It can only be read by setting it. Meanwhile other threads get the strictest one.
  const mode_t mask = ::umask(S_IRWXG | S_IRWXO);
  ::umask(mask);
  return mask;
}

std::vector<std::string> task_variables(bool whole_environment) {
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (whole_environment || std::string_view(*entry).starts_with("PATH=")) variables.emplace_back(*entry);
  }
  return variables;
}

}  // namespace

std::uint64_t submit_plan(Client& client, const job::Plan& plan, const SubmitMode& mode) {
  const auto folder = working_folder();
  const auto mask = current_umask();
  const auto variables = task_variables(mode.whole_environment);
  // A larger plan is built twice, which costs little beside planning it.
  std::size_t likely_bytes = folder.size() + plan.stages.size() * 2 * kib;
  for (const auto& variable : variables) likely_bytes += variable.size() + 2 * sizeof(capnp::word);

  auto request = [&](msg::Message::Builder out) {
    auto submit = out.initSubmit();
    protocol::encode(plan, submit.initPlan());
    submit.setAttach(mode.attach);
    auto environment = submit.initEnvironment();
    environment.setFolder(as_text(folder));
    environment.setUmask(mask);
    if (mode.keeping) {
      auto keeping = environment.initKeeping();
      keeping.setName(mode.keeping->name);
      keeping.setDefinition(mode.keeping->definition);
      keeping.setResume(mode.keeping->resume);
    }
    protocol::encode(variables, environment.initVariables(variables.size()));
  };
  return client.ask_and_wait(msg::Message::SUBMITTED, request, likely_bytes)->getSubmitted();
}

}  // namespace shoal::cli
