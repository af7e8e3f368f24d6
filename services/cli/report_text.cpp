#include "cli/report_text.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <array>
#include <map>

#include "base/system.hpp"
#include "blocks/fields.hpp"
#include "cli/json.hpp"

namespace shoal::cli {
namespace {

constexpr std::string_view page_html =
#include <embedded/page.html.inc>
    ;
constexpr std::string_view page_style =
#include <embedded/page.css.inc>
    ;
constexpr std::string_view page_script =
#include <embedded/graph.js.inc>
#include <embedded/text.js.inc>
#include <embedded/timeline.js.inc>
// It uses the others.
#include <embedded/page.js.inc>
    ;

/// By `msg::Timeline::Outcome`.
constexpr std::array outcome_names{"succeeded", "running", "failed", "crashed", "stopped", "lost"};

/// To the microsecond, since further digits would only lengthen the page.
double rounded_seconds(std::int64_t nanoseconds) {
  const auto microseconds =
      std::chrono::round<std::chrono::microseconds>(std::chrono::nanoseconds(nanoseconds));
  return std::chrono::duration<double>(microseconds).count();
}

/// The runs, with a comma and a line feed between them. They are written one by one, since a tree of them all
/// would take twenty times their text.
template <class Shape>
std::string runs_text(msg::Timeline::Reader timeline, Shape shape) {
  std::map<std::uint64_t, std::string_view> workers;
  for (const auto worker : timeline.getWorkers()) workers[worker.getId()] = view(worker.getName());
  const auto submitted = timeline.getStatus().getSubmittedUnixNanoseconds();
  std::string text;
  for (const auto run : timeline.getRuns()) {
    const auto done = run.getDoneEnd() - run.getFirstTask();
    if (!text.empty()) text += ",\n";
    text += one_line(shape(Json{
        {"stage", run.getStage()},
        {"first_task", run.getFirstTask()},
        {"done", done},
        {"outcome", outcome_names.at(static_cast<std::size_t>(run.getOutcome()))},
        {"attempt", run.getAttempt()},
        {"worker", workers[run.getWorker()]},
        {"start_seconds", rounded_seconds(run.getStartedUnixNanoseconds() - submitted)},
        {"seconds", rounded_seconds(run.getNanoseconds())},
        {"slowest_task", done == 0 ? Json() : Json(run.getSlowestTask())},
        {"slowest_task_seconds", done == 0 ? Json() : Json(rounded_seconds(run.getSlowestNanoseconds()))},
        {"output_bytes", run.getOutputBytes()},
        {"peak_memory_bytes", run.getPeakMemoryBytes()},
        {"error", run.hasError() ? Json(view(run.getError())) : Json()}}));
  }
  return text;
}

/// Nothing in it can end a `<script>` element, or start a comment there.
std::string fit_for_script(std::string_view json) {
  std::string text;
  text.reserve(json.size());
  for (const char c : json) c == '<' ? text += "\\u003c" : text += c;
  return text;
}

}  // namespace

std::string report_json(msg::Timeline::Reader timeline) {
  return fmt::format("{{\"job\": {},\n\"omitted_runs\": {},\n\"runs\": [\n{}\n]}}\n",
                     one_line(status_value(timeline.getStatus())), timeline.getOmittedRuns(),
                     runs_text(timeline, std::identity()));
}

std::string report_html(msg::Timeline::Reader timeline) {
  // The keys of the runs would be most of the page, so they are given once.
  Json columns = Json::array();
  const auto rows = runs_text(timeline, [&](Json run) {
    if (columns.empty()) {
      for (const auto& item : run.items()) columns.push_back(item.key());
    }
    Json row = Json::array();
    for (auto& value : run) row.push_back(std::move(value));
    return row;
  });
  const auto data = fmt::format("{{\"job\": {}, \"omitted_runs\": {}, \"columns\": {}, \"rows\": [\n{}\n]}}",
                                one_line(status_value(timeline.getStatus())), timeline.getOmittedRuns(),
                                one_line(columns), rows);
  return fmt::format(
      fmt::runtime(page_html), fmt::arg("nonce", fmt::format("{:x}{:x}", random_u64(), random_u64())),
      fmt::arg("style", page_style), fmt::arg("data", fit_for_script(data)), fmt::arg("script", page_script));
}

}  // namespace shoal::cli
