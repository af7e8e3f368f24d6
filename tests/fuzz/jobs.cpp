// What users write: job files, the cluster's configuration, units, addresses, patterns and access files.
#include <algorithm>

#include "base/system.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "files/pattern.hpp"
#include "fuzz/plans.hpp"
#include "job/cluster_config.hpp"
#include "job/each.hpp"
#include "job/job_file.hpp"
#include "job/names.hpp"
#include "job/planner.hpp"
#include "job/preflight.hpp"
#include "job/shell_line.hpp"
#include "operators/catalog.hpp"
#include "support/scratch.hpp"
#include "wire/access.hpp"

namespace shoal::fuzz {
namespace {

/// Reading such a job would run the program.
bool names_a_program(std::string_view text) {
  const auto top = job::TomlValue::parse(text, "input");
  const auto* stages = top.find("stage");
  return stages != nullptr &&
         std::ranges::any_of(stages->one_or_more(), [](const auto& stage) { return stage.find("program"); });
}

/// A job file, and then any settings of its parameters.
void parse_job(Bytes input) {
  const auto text = input.part();
  std::vector<std::string> settings;
  while (!input.rest.empty()) settings.emplace_back(input.part());
  // A command line holds no NUL.
  std::erase_if(settings, [](const auto& setting) { return setting.find('\0') != std::string::npos; });
  if (names_a_program(text) || !toml_stays_near(text) || !std::ranges::all_of(settings, stays_near)) return;
  try {
    const job::Job job = job::read_job(put_file("job.toml", text), settings);
    check_plan(job::make_plan(job, operators::catalog(), false));
    unless_refused([&] { return job::preflight(job, false), true; });
  } catch (const Error& error) {
    const std::string_view message = error.what();
    require(error.fault() == Fault::invalid, "a wrong job file is invalid");
    require(message.find("of the plan is unsound") == std::string_view::npos,
            "the planner makes sound plans");
    throw;
  }
}

void parse_cluster_config(Bytes input) {
  for (const QueueConfig& queue :
       job::cluster_config_from(job::TomlValue::parse(input.rest, "input")).queues) {
    require(job::fits_as_name(queue.path) && queue.guarantee >= 0 && queue.guarantee <= 1 && queue.max <= 1 &&
                queue.weight > 0,
            "a queue's values are in range");
  }
}

void parse_quantities(Bytes input) {
  const auto size = input.part();
  const auto duration = input.part();
  const auto bytes = parse_size(size);
  require(bytes > std::uint64_t{1} << 50 || parse_size(std::to_string(bytes)) == bytes,
          "a size in bytes is exact");
  require(parse_duration(duration) >= Duration::zero(), "a duration is not negative");
  const Amount cores = parse_amount("cpu", input.rest);
  require(parse_amount("cpu", format_amount("cpu", cores)) == cores, "an amount is read as it is printed");
}

void parse_host_and_port(Bytes input) {
  const wire::Address address = wire::parse_address(input.rest);
  require(unless_refused([&] { return wire::parse_address(to_string(address)); }) == address,
          "an address is read as it is printed");
}

void parse_access_file(Bytes input) {
  wire::identity_of(wire::load_access(put_file("user.access", input.rest)).credentials);
}

std::string sample_access_file() {
  wire::save_access({{"::1", 7400}, wire::Authority::make().issue({wire::Role::user, "ana"})}, "user.access");
  return read_file("user.access", mib);
}

void parse_pattern(Bytes input) {
  if (!stays_near(input.rest)) return;
  files::for_each_match(std::string(input.rest), [](const files::Match& match) {
    require(std::filesystem::is_regular_file(match.path), "a match is a file");
    return true;
  });
}

void parse_items(Bytes input) {
  const char separator = input.choose(2) == 0 ? '\n' : '\0';
  const job::Plan plan = job::plan_each({"echo"}, input.rest, separator);
  if (!plan.stages.empty()) check_plan(plan);
}

void parse_any_text(Bytes input) {
  const Copy text(input.rest, 0);
  job::broken_pipe_is_harmless(text.view());
  const std::string quoted = quote(text.view());
  require(is_utf8(quoted) && quoted == printable(quoted) && quoted.find('\n') == std::string::npos,
          "a quoted text is one line of UTF-8");
  const std::string safe = printable(text.view());
  require(printable(safe) == safe, "replacing a control character makes no other");
  require(job::fits_as_name(job::as_name(text.view())), "any text can be made a name");
}

}  // namespace

Target job_parsers() {
  for (const char* name : {"in/a.txt", "in/é.jsonl", "in/deep/a1.gz", "in/.hidden", "t.csv"})
    test::write_text(name, "a\n");
  Seeds jobs = sample_jobs();
  jobs.front() += "\fleast=4";
  return {{'j', parse_job, jobs},
          {'c', parse_cluster_config, {R"(worker_timeout = "10s"
encrypt_data = false
preempt_after = "500ms"
reserve_after = "1h"
increment = { memory = "1GiB" }
profile.big = { cpu = 4, gpu = 1 }
[queue.lab]
guarantee = "60%"
max = "80%"
[queue."lab.text"]
weight = 2.5
policy = "fifo"
user_min_share = "25%"
user_max_jobs = 3
users = ["ana", "bo"]
)"}},
          {'q', parse_quantities, {"1.5 GiB\f90s\f0.07"}},
          {'a', parse_host_and_port, {"node-1.lab:7400", "[fe80::1%eth0]:1"}},
          {'k', parse_access_file, {sample_access_file()}},
          {'p', parse_pattern, {"in/**/[a-c]?.g*", "in", "*/?.jsonl"}},
          {'e', parse_items, {"0a b\r\nc\n"}},
          {'t', parse_any_text, {"for f in *; do yes \"$(a)\" 'é' | head; done && b <<E\n\x1b\xc2\x9b\xff"}}};
}

}  // namespace shoal::fuzz
