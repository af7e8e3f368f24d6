#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cli/print.hpp"
#include "cli/table.hpp"
#include "simulator/simulation.hpp"

namespace shoal::cli {
namespace {

using simulator::JobReport;
using simulator::Report;

std::string describe_span(Duration time) { return time == Duration{} ? "0 s" : format_duration(time); }

std::string describe_utilisation(const Report& report, std::span<const double> parts) {
  std::vector<std::string> each;
  each.reserve(parts.size());
  for (std::size_t type = 0; type < parts.size(); ++type) {
    each.push_back(fmt::format("{} {:.0f}%", report.types[type], 100 * parts[type]));
  }
  return fmt::format("{}", fmt::join(each, ", "));
}

std::string report_text(const Report& report) {
  Table queues;
  queues.add({"QUEUE", "JOBS", "MEAN WAIT", "95% WAIT", "MAX WAIT", "UTILISATION", "UNDER GUARANTEE",
              "FAIRNESS", "PREEMPTED"});
  for (const simulator::QueueReport& queue : report.queues) {
    queues.add({std::string(2 * queue.depth, ' ') + queue.path, std::to_string(queue.jobs),
                describe_span(queue.mean_wait), describe_span(queue.p95_wait), describe_span(queue.max_wait),
                describe_utilisation(report, queue.utilisation), describe_span(queue.under_guarantee),
                fmt::format("{:.2f}", queue.fairness), std::to_string(queue.preemptions)});
  }
  Table totals;
  totals.add({"makespan", describe_span(report.makespan)});
  totals.add({"utilisation", describe_utilisation(report, report.utilisation)});
  totals.add({"placements", std::to_string(report.placements)});
  totals.add({"preemptions", std::to_string(report.preemptions)});
  return queues.text() + '\n' + totals.text();
}

void require_all_finished(const Report& report) {
  const auto is_stuck = [](const JobReport& job) { return !job.finish; };
  const auto first = std::ranges::find_if(report.jobs, is_stuck);
  if (first == report.jobs.end()) return;
  const auto others = std::ranges::count_if(report.jobs, is_stuck) - 1;
  first->where.refuse("job {}{} can never finish on these nodes: {}", quote(first->name),
                      others == 0 ? "" : fmt::format(" and {} more", others), first->stuck);
}

}  // namespace

void simulate_command(Arguments& arguments) {
  std::string path;
  bool json = false;
  std::optional<std::string> plot;
  arguments.operand("SCENARIO.toml", path);
  arguments.flag("--json", json, "Print JSON, with each job's times");
  arguments.option("--plot", "FILE.svg", plot, "Draw the queues' use over time");
  arguments.parse();
  if (plot && !plot->ends_with(".svg"))
    fail(Fault::invalid, "--plot draws SVG; end {} in .svg", quote(*plot));

  const simulator::Scenario scenario = simulator::read_scenario(path);
  for (const std::string& note : scenario.notes) print_message(fmt::format("note: {}\n", on_one_line(note)));
  const Report report = simulator::simulate(scenario);
  if (plot) save_file(*plot, simulator::report_svg(report));
  print(json ? simulator::report_json(report) : report_text(report));
  if (const auto count = std::ranges::count_if(report.jobs, [](auto& job) { return job.timeouts > 0; })) {
    print_message(fmt::format("note: {} of the jobs had tasks stopped at their time limit\n", count));
  }
  require_all_finished(report);
}

}  // namespace shoal::cli
