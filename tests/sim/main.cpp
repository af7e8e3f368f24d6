#include <fmt/core.h>
#include <unistd.h>

#include <charconv>
#include <csignal>
#include <optional>

#include "sim/simulation.hpp"

namespace {

using shoal::sim::Tally;

constexpr std::uint64_t default_seeds = 1000;
constexpr auto usage = "usage: test_sim [SEEDS [FIRST]]\nWith one seed, it prints all that happens.\n";

/// How to replay the present seed.
std::string replay;

/// For a failed assertion or a bad pointer.
void name_the_seed(int signal) {
  std::signal(signal, SIG_DFL);
  if (::write(STDERR_FILENO, replay.data(), replay.size()) < 0) return;
  std::raise(signal);
}

std::optional<std::uint64_t> number_in(std::string_view text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

/// Returns what went wrong, if anything.
std::optional<std::string> failure_of(std::uint64_t seed, bool tracing, Tally& tally) {
  try {
    shoal::sim::simulate(seed, tracing, tally);
    return {};
  } catch (const std::exception& error) {
    return error.what();
  }
}

bool replays(std::uint64_t seed) {
  Tally first;
  Tally second;
  return failure_of(seed, false, first) == failure_of(seed, false, second) && first == second;
}

}  // namespace

int main(int count, char** arguments) {
  const auto seeds = count > 1 ? number_in(arguments[1]) : default_seeds;
  const auto first = count > 2 ? number_in(arguments[2]) : 0;
  if (count > 3 || !seeds || !first) {
    fmt::print(stderr, usage);
    return 2;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  for (const int signal : {SIGABRT, SIGSEGV}) std::signal(signal, name_the_seed);
  Tally tally;
  std::uint64_t failures = 0;
  for (std::uint64_t seed = *first; seed < *first + *seeds; ++seed) {
    replay = fmt::format("`test_sim 1 {}` crashes\n", seed);
    auto failure = failure_of(seed, *seeds == 1, tally);
    if (!failure && seed % 100 == 0 && !replays(seed)) failure = "it goes another way when it is run again";
    if (!failure) continue;
    ++failures;
    fmt::print("`test_sim 1 {}` fails: {}\n", seed, *failure);
  }
  for (const auto& [what, times] : tally) fmt::print("{:>12} {}\n", times, what);
  fmt::print("{} of {} seeds failed\n", failures, *seeds);
  return failures == 0 ? 0 : 1;
}
