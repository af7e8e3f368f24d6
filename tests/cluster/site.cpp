#include "cluster/site.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/processes.hpp"

namespace shoal::test {
namespace {

std::string successful_output(const Outcome& outcome) {
  INFO("shoal said: ", outcome.err);
  REQUIRE(outcome.status == 0);
  return outcome.out;
}

}  // namespace

Site::Site() {
  // Orphans stay among this process's descendants, where they can be counted and killed.
  checked(::prctl(PR_SET_CHILD_SUBREAPER, 1), "cannot adopt orphans");
  std::filesystem::create_directory("work");
  std::filesystem::current_path("work");
}

Site::~Site() {
  do {
    for (const pid_t pid : live_descendants(::getpid())) ::kill(pid, SIGKILL);
  } while (::waitpid(-1, nullptr, WNOHANG) >= 0);
}

std::unique_ptr<Process> Site::start(const Words& arguments, Setup setup) const {
  if (!embedded()) setup.variables.push_back("SHOAL_ACCESS=" + access_);
  return std::make_unique<Process>(arguments, setup);
}

std::string Site::output_of(const Words& arguments, Setup setup) const {
  return successful_output(shoal(arguments, std::move(setup)));
}

std::string Site::job_file(std::string_view job) {
  auto path = aside(fmt::format("job-{}.toml", ++job_files_));
  write_text(path, job);
  return path;
}

std::unique_ptr<Process> Site::start_run(std::string_view job, const Words& flags, Setup setup) {
  Words arguments{"run", job_file(job)};
  if (embedded()) arguments.insert(arguments.end(), {"--resource", "cpu=2"});
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  return start(arguments, std::move(setup));
}

std::string Site::run(std::string_view job, const Words& flags) {
  return successful_output(try_run(job, flags));
}

std::string stage(std::string_view name, const Words& keys) {
  return fmt::format("[[stage]]\nname = \"{}\"\n{}", name, join_lines(keys));
}

std::string shell(std::string_view line) { return fmt::format("command = '''{} '''", line); }

std::string await_file(std::string_view path) {
  // The limit ends a task that outlives a test that was killed.
  return fmt::format("until [ -e {} ] || ((SECONDS > 300)); do sleep 0.02; done", path);
}

std::string hold(std::string_view prefix) {
  return fmt::format("echo $$ > .{0}$$; mv .{0}$$ {0}.$SHOAL_TASK; exec sleep 300", prefix);
}

Words marks(std::string_view prefix) {
  auto names = entries_of(".");
  std::erase_if(names, [&](const auto& name) { return !name.starts_with(fmt::format("{}.", prefix)); });
  return names;
}

void await_marks(std::string_view prefix, std::size_t count) {
  until(fmt::format("{} tasks of {} start", count, prefix), [&] { return marks(prefix).size() >= count; });
}

std::size_t live_holders(std::string_view prefix) {
  const auto live = live_descendants(::getpid());
  return std::ranges::count_if(marks(prefix), [&](const std::string& mark) {
    return std::ranges::count(live, std::stoi(read_text(mark))) > 0;
  });
}

std::size_t live_processes() { return live_descendants(::getpid()).size(); }

}  // namespace shoal::test
