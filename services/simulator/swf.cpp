#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"
#include "simulator/traces.hpp"

namespace shoal::simulator {
namespace {

/// One line of a log. A field that is not known holds -1.
class SwfRecord {
 public:
  enum Field {
    job_number = 0,
    submit_time = 1,
    run_time = 3,
    allocated_processors = 4,
    requested_processors = 7,
    requested_time = 8,
    user_number = 11,
    queue_number = 14,
  };

  SwfRecord(std::string_view line, job::Location where) : where_(std::move(where)) {
    std::size_t count = 0;
    for (; !line.empty(); ++count) {
      const std::string_view word = line.substr(0, line.find_first_of(white_space));
      if (count < words_.size()) words_[count] = word;
      line = trimmed(line.substr(word.size()));
    }
    if (count != words_.size()) {
      where_.refuse(
          "an SWF job has {} fields parted by blanks, and this line has {}; comments start with \";\"",
          words_.size(), count);
    }
  }

  [[nodiscard]] std::string text(Field field) const { return fmt::format("{}", number(field)); }

  [[nodiscard]] double number(Field field) const {
    const auto value = number_in(words_[field]);
    if (!value || (*value < 0 && *value != -1)) refuse(field, "a number from 0 up, or -1");
    return *value;
  }

  [[nodiscard]] std::optional<Duration> time(Field field) const {
    const double seconds = number(field);
    if (seconds < 0) return {};
    if (seconds > to_seconds(longest_time)) refuse(field, "80 years at most, in seconds");
    return std::chrono::milliseconds(std::llround(seconds * 1000));
  }

  /// 0 if it is not known.
  [[nodiscard]] std::uint32_t count(Field field) const {
    const double value = number(field);
    if (value > most_tasks || value != std::floor(value)) refuse(field, "a number of processors");
    return static_cast<std::uint32_t>(std::max(value, 0.0));
  }

 private:
  [[noreturn]] void refuse(Field field, std::string_view wanted) const {
    where_.refuse("field {} must be {}, not {}", field + 1, wanted, quote(words_[field]));
  }

  std::array<std::string_view, 18> words_;
  job::Location where_;
};

/// Nothing for a job that never ran.
std::optional<Job> swf_job(std::string_view line, const job::Location& where,
                           const NamedResources& one_core) {
  using enum SwfRecord::Field;
  const SwfRecord record(line, where);
  const auto submit = record.time(submit_time);
  const auto length = record.time(run_time);
  std::uint32_t tasks = record.count(allocated_processors);
  if (tasks == 0) tasks = record.count(requested_processors);
  if (!submit || !length || tasks == 0) return {};

  placement::DemandSpec demand{.name = "tasks", .resources = one_core, .gang = true};
  // Logs have jobs that ran a little past their request.
  if (const auto limit = record.time(requested_time); limit > Duration{}) {
    demand.time_limit = std::max(*limit, *length);
  }
  return Job{.name = record.text(job_number),
             .spec = {.queue = record.text(queue_number), .user = record.text(user_number)},
             .submit = *submit,
             .stages = {{.demand = std::move(demand), .runs = {{tasks, *length, *length}}}},
             .where = where};
}

}  // namespace

void read_swf(const Source& source, Scenario& scenario) {
  const NamedResources one_core = charge_for(scenario.config, "", {});
  const std::string_view text = source.text();
  std::size_t left_out = 0;
  for (std::size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
    end = std::min(text.find_first_of("\r\n", begin), text.size());
    std::string_view line = text.substr(begin, end - begin);
    line = trimmed(line);
    if (line.empty() || line.starts_with(';')) continue;
    if (scenario.jobs.size() >= most_jobs)
      source.at(begin).refuse("a scenario has {} jobs at most", most_jobs);
    if (auto job = swf_job(line, source.at(begin), one_core)) {
      scenario.jobs.push_back(std::move(*job));
    } else {
      ++left_out;
    }
  }
  if (left_out == 0) return;
  scenario.notes.push_back(fmt::format(
      "left out {} of the trace's jobs, which have no submit time, run time or processors", left_out));
}

}  // namespace shoal::simulator
