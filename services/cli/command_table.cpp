#include "cli/command_table.hpp"

#include <algorithm>
#include <array>

#include "cli/commands.hpp"

namespace shoal::cli {
namespace {

constexpr std::string_view running = "Run jobs";
constexpr std::string_view following = "Follow jobs on a cluster";
constexpr std::string_view operating = "Operate a cluster";
constexpr std::string_view setting_up = "Set up";

constexpr auto commands = std::to_array<Command>({
    {running, "run", run_command, "Run a job and wait for it, on this machine or on a cluster",
     "shoal run job.toml --set input='books/*.txt'\n"
     "shoal run job.toml --access admin.access --keep-going"},
    {running, "submit", submit_command, "Queue a job on a cluster, and print its id",
     "id=$(shoal submit job.toml --set day=2024-05-01)"},
    {running, "check", check_command, "Validate a job file, and print its physical plan",
     "shoal check job.toml\n"
     "shoal check job.toml --dot | dot -Tsvg > plan.svg"},
    {running, "each", each_command, "Run a program once for each line of standard input, which replaces {}",
     "ls *.wav | shoal each -- flac {}\n"
     "find logs -type f -print0 | shoal each -0 --resource cpu=4 -- gzip -9 {}"},
    {running, "sql", sql_command, "Run a query over files of CSV, TSV, JSON Lines or Parquet",
     "shoal sql 'SELECT city, avg(price) FROM t GROUP BY city' --table t='sales/*.csv'\n"
     "shoal sql 'FROM t WHERE day >= $since' --set since=2024-05-01 --table t=logs --output may.parquet"},

    {following, "jobs", jobs_command, "List the jobs",
     "shoal jobs\n"
     "shoal jobs --json | jq '.[] | select(.state == \"failed\") | .id'"},
    {following, "status", status_command, "Show a job's state and its stages",
     "shoal status 7\n"
     "shoal status 7 --json | jq -r .state"},
    {following, "report", report_command,
     "Write a page of a job's stages, its timeline and its slowest tasks",
     "xdg-open \"$(shoal report 7)\"\n"
     "shoal report 7 --json | jq '.runs[] | select(.error)'"},
    {following, "wait", wait_command, "Wait for a job, and exit as run would",
     "shoal wait 7 || shoal logs 7"},
    {following, "logs", logs_command, "Print the standard error of a job's tasks",
     "shoal logs 7 --follow\n"
     "shoal logs 7 --stage train --task 0"},
    {following, "output", output_command, "Print what a submitted job prints, until it ends",
     "shoal output 7 > counts.tsv"},
    {following, "cancel", cancel_command, "Stop a job, and wait until it has ended", "shoal cancel 7"},
    {following, "retry", retry_command, "Submit a failed job again, and print the new id",
     "shoal wait \"$(shoal retry 7)\""},
    {following, "explain", explain_command, "Say why a job waits, and what would change that",
     "shoal explain 7"},

    {operating, "scheduler", scheduler_command, "Start a cluster's scheduler",
     "shoal scheduler --dir state\n"
     "shoal scheduler --dir /var/lib/shoal --listen 0.0.0.0:7400 --config cluster.toml"},
    {operating, "worker", worker_command, "Offer this machine to a cluster",
     "shoal worker --access worker.access --dir /var/tmp/shoal\n"
     "shoal worker --access worker.access --dir scratch --resource cpu=8 --label disk=ssd"},
    {operating, "top", top_command, "Watch the queues, workers and unfinished jobs, until q is pressed",
     "shoal top\n"
     "shoal top --json | jq .totals.waiting"},
    {operating, "nodes", nodes_command, "List the workers",
     "shoal nodes\n"
     "shoal nodes --json | jq -r '.[] | select(.state == \"lost\") | .name'"},
    {operating, "queues", queues_command, "Draw the queues, with their use, guarantee and headroom",
     "shoal queues"},
    {operating, "reload", reload_command, "Make the scheduler read its --config again",
     "shoal reload --access state/admin.access"},
    {operating, "drain", drain_command, "Let a worker's tasks finish, and move its blocks to others",
     "shoal drain node7 && ssh node7 reboot"},
    {operating, "undrain", undrain_command, "Let a drained worker take tasks again", "shoal undrain node7"},
    {operating, "revoke", revoke_command, "Shut a worker out, and replace worker.access",
     "shoal revoke node7"},
    {operating, "user add", user_add_command, "Make an access file for a new user",
     "shoal user add ana --output ana.access --unix-user ana"},
    {operating, "user renew", user_renew_command, "Replace a user's access file; the user's jobs go on",
     "shoal user renew ana --output ana.access\n"
     "shoal user renew admin"},
    {operating, "user revoke", user_revoke_command, "End a user's access, and open connections",
     "shoal user revoke ana"},
    {operating, "user list", user_list_command, "List the users", "shoal user list"},

    {setting_up, "simulate", simulate_command,
     "Replay a workload through the scheduling code on a virtual clock",
     "shoal simulate scenario.toml --plot use.svg"},
    {setting_up, "import-yarn", import_yarn_command, "Print the cluster.toml for YARN's scheduler files",
     "shoal import-yarn capacity-scheduler.xml resource-profiles.json > cluster.toml"},
    {setting_up, "completion", completion_command, "Print the script that makes a shell complete commands",
     "source <(shoal completion bash)\n"
     "shoal completion zsh > \"${fpath[1]}/_shoal\"\n"
     "shoal completion fish > ~/.config/fish/completions/shoal.fish"},
});

}  // namespace

std::span<const Command> all_commands() { return commands; }

const Command* find_command(std::string_view name) {
  const auto* found = std::ranges::find(commands, name, &Command::name);
  return found == commands.end() ? nullptr : found;
}

std::vector<const Command*> subcommands_of(std::string_view word) {
  std::vector<const Command*> found;
  for (const Command& command : commands) {
    if (command.name.starts_with(word) && command.name.substr(word.size()).starts_with(' '))
      found.push_back(&command);
  }
  return found;
}

}  // namespace shoal::cli
