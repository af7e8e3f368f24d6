#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/job_options.hpp"
#include "cli/print.hpp"
#include "job/describe.hpp"

namespace shoal::cli {

void check_command(Arguments& arguments) {
  JobOptions job(arguments);
  bool json = false;
  bool dot = false;
  arguments.flag("--json", json, "Print JSON");
  arguments.flag("--dot", dot, "Print a graph for Graphviz");
  arguments.parse();
  if (json && dot) fail(Fault::invalid, "choose one of --json and --dot");

  const auto describe = json ? job::describe_json : dot ? job::describe_dot : job::describe_text;
  print(describe(job.plan(job::TaskAccount::unknown, true)));
}

}  // namespace shoal::cli
