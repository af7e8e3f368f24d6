#include "job/each.hpp"

#include <unistd.h>

#include "base/system.hpp"
#include "cli/commands.hpp"
#include "cli/runner.hpp"
#include "shoal/records.hpp"

namespace shoal::cli {

void each_command(Arguments& arguments) {
  std::vector<std::string> program;
  bool nul_ended = false;
  std::optional<std::string> queue;
  arguments.operands("PROGRAM ARG", program);
  arguments.flag("-0,--null", nul_ended, "Items end in NUL, as from find -print0");
  arguments.option("--queue", "QUEUE", queue, "The cluster's queue to run in");
  Runner runner(arguments);
  runner.take_json_flag(arguments);
  arguments.parse();

  runner.start();
  // The items travel in the plan, which is one message.
  const auto items = read_all(STDIN_FILENO, "standard input", max_record_bytes);
  auto plan = job::plan_each(std::move(program), items, nul_ended ? '\0' : '\n');
  plan.queue = queue.value_or("");
  if (!plan.stages.empty()) runner.run(std::move(plan));
}

}  // namespace shoal::cli
