// A program with two operators: `field` streams, and `z_scores` is a gang.

#include <shoal/group.hpp>
#include <shoal/program.hpp>

#include <charconv>
#include <cmath>

namespace {

/// Keeps one of the fields that commas part, counted from 0.
shoal::Operator field(const shoal::Options& options) {
  const auto index = shoal::count_option(options, "index");
  return shoal::for_each_record([index](std::string_view line, shoal::Emitter& out) {
    for (auto skipped = index; skipped > 0; --skipped) {
      if (line.find(',') == std::string_view::npos) return;
      line.remove_prefix(line.find(',') + 1);
    }
    out.emit(line.substr(0, line.find(',')));
  });
}

/// Says of each number how many standard deviations it lies from the mean of all ranks' numbers.
void z_scores(shoal::GangTask& task) {
  std::vector<double> numbers;
  shoal::Input& input = task.input();
  input.read([&](const shoal::Block& block) {
    for (auto rest = block.bytes; !rest.empty(); rest.remove_prefix(rest.find('\n') + 1)) {
      const auto line = rest.substr(0, rest.find('\n'));
      const auto [end, error] = std::from_chars(line.begin(), line.end(), numbers.emplace_back());
      if (error != std::errc() || end != line.end()) input.reject(line, "this is not a number");
    }
  });

  const auto sum_over_gang = [&](auto term) {
    double sum = 0;
    for (const double x : numbers) sum += term(x);
    return task.group().reduced(sum, shoal::Reduce::sum);
  };
  const double count = sum_over_gang([](double) { return 1.0; });
  const double mean = sum_over_gang([](double x) { return x; }) / count;
  const double spread = std::sqrt(sum_over_gang([&](double x) { return (x - mean) * (x - mean); }) / count);
  for (const double x : numbers) task.emit(std::to_string(spread > 0 ? (x - mean) / spread : 0));
}

}  // namespace

int main(int argc, char** argv) {
  shoal::Program program;
  program.operators["field"] = {.options = {"index"}, .prepare = field};
  program.gangs["z_scores"] = {.run = z_scores};
  return shoal::serve(program, argc, argv);
}
