#include "cli/commands.hpp"
#include "cli/pages.hpp"
#include "cli/print.hpp"

namespace shoal::cli {

void logs_command(Arguments& arguments) {
  JobIdOperand operand(arguments);
  AccessOption access(arguments);
  bool follow = false;
  std::optional<std::string> stage;
  std::optional<std::string> task;
  arguments.flag("-f,--follow", follow, "Go on until the job has ended");
  arguments.option("--stage", "NAME", stage, "Only this stage, as the job file names it");
  arguments.option("--task", "N", task, "Only this task, counted from 0");
  arguments.parse();

  const auto id = operand.value();
  std::optional<std::uint64_t> task_index;
  if (task) task_index = parse_number(*task, "a task's number; they count from 0");
  auto choose = [&](msg::ReadPage::Builder request) {
    auto logs = request.initLogs();
    if (stage) logs.setStage(as_text(*stage));
    if (task_index) logs.setTask(static_cast<std::int64_t>(*task_index));
  };
  Client client(access);
  read_pages(client, id, follow, choose, [](std::span<const std::string_view> chunks) { print(chunks); });
}

}  // namespace shoal::cli
