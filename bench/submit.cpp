// Submits one job many times, from several connections. Starting `shoal submit` as often would take far
// longer than the scheduler does.
#include <fmt/core.h>

#include <array>
#include <atomic>
#include <thread>

#include "cli/job_options.hpp"
#include "cli/submission.hpp"

// NOLINTNEXTLINE(bugprone-exception-escape): a failure may end a benchmark in any way
int main(int argc, char** argv) {
  using namespace shoal::cli;
  constexpr int connections = 32;
  Arguments arguments("bench_submit", "Submit a job many times, and print the last id",
                      {argv + 1, argv + argc});
  JobOptions job(arguments);
  std::string count;
  arguments.operand("COUNT", count);
  AccessOption access(arguments);
  arguments.parse();

  const auto plan = job.plan();
  const auto total = parse_number(count, "a count");
  std::atomic<std::uint64_t> begun = 0;
  const auto submit_some = [&] {
    Client client(access);
    while (++begun < total) submit_plan(client, plan, {});
  };
  {
    std::array<std::jthread, connections> threads;
    for (auto& thread : threads) thread = std::jthread(submit_some);
  }
  Client client(access);
  fmt::print("{}\n", submit_plan(client, plan, {}));
}
