// A user's program for the cluster tests. It sees only the SDK's headers and library.

#include <shoal/codec.hpp>
#include <shoal/collective_view.hpp>
#include <shoal/program.hpp>
#include <shoal/supersteps.hpp>
#include <shoal/testing.hpp>
#include <shoal/window.hpp>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <numeric>

namespace {

using namespace shoal;

/// Does what a word says, and nothing for any other.
void misbehave(std::string_view how) {
  if (how == "throw") throw std::out_of_range("no such shelf");
  if (how == "throw-int") throw 7;  // NOLINT(misc-throw-by-value-catch-by-reference)
  if (how == "kill") ::raise(SIGKILL);
  if (how == "abort") {
    std::cerr << "last words\n";
    std::abort();
  }
  if (how == "fork-and-die") {
    if (const pid_t child = ::fork(); child != 0) {
      std::ofstream("held.0") << child;
      ::raise(SIGKILL);
    }
    for (;;) ::pause();
  }
  if (how == "print") std::cout << "a remark\n";
}

Operator repeat(const Options& options) {
  misbehave(text_option(options, "at_first").value_or(""));
  return for_each_record([times = count_option(options, "times", 1)](std::string_view record, Emitter& out) {
    misbehave(record);
    for (std::uint64_t i = 0; i < times; ++i) out.emit(record);
  });
}

/// Says what each rank is given. A line `bad` is rejected.
void show(GangTask& task) {
  for (const std::string name : {"left", "right"}) {
    Input* input = task.find_input(name);
    if (input == nullptr) continue;
    const auto& shape = input->shape();
    std::string text = name + ' ' + shape.delimiter.value_or('-');
    for (const auto& column : shape.columns) text += " [" + column + ']';
    text += " rows of " + std::to_string(shape.row_length) + ": ";
    const auto take = [&](const Block& block) {
      if (const auto at = block.bytes.find("bad"); at != std::string_view::npos)
        input->reject(block.bytes.substr(at, 3), "it is bad");
      text += block.bytes;
    };
    const auto length = count_option(task.options(), "row_length");
    length != 0 ? input->read_rows(length, take) : input->read(take);
    std::ranges::replace(text, '\n', '/');
    task.emit(text);
  }
}

/// Adds up the ranks in each of ten steps, with a checkpoint after each. One rank misbehaves in step 5 while
/// the file `trouble` exists, and removes that file if `once`. `hold` waits instead until the file is gone.
void steps(GangTask& task) {
  Group& group = task.group();
  const std::string path = task.checkpoint_folder() + "/state";
  std::uint64_t step = 0;
  std::uint64_t total = 0;
  std::ifstream(path) >> step >> total;
  const auto first_step = step;
  while (step < 10) {
    if (step == 5 && group.rank() == count_option(task.options(), "culprit") &&
        std::filesystem::exists("trouble")) {
      const auto how = text_option(task.options(), "how").value_or("");
      if (flag_option(task.options(), "once")) std::filesystem::remove("trouble");
      if (how == "leave") return;
      if (how == "hold") std::ofstream("held.0") << ::getpid();
      while (how == "hold" && std::filesystem::exists("trouble")) ::usleep(10'000);
      misbehave(how);
    }
    total += group.reduced(++step * (group.rank() + 1), Reduce::sum);
    if (group.rank() == 0) std::ofstream(path) << step << ' ' << total;
    group.barrier();
  }
  task.emit(std::to_string(total) + " from step " + std::to_string(first_step));
}

/// Each rank's count of the edges that lead to its vertices goes round by every means of the SDK.
void tour(GangTask& task) {
  Group& group = task.group();
  const Graph graph = read_graph(task, {});
  std::uint64_t edges = 0;
  Checkpoints checkpoints(task, "tour");
  checkpoints.keep(edges);
  Supersteps<std::uint64_t, Sum<std::uint64_t>> counting(group, graph, &checkpoints);
  while (counting.next()) {
    for (const Vertex vertex : counting.active()) {
      if (counting.number() == 0) counting.send_to_targets(vertex, 1);
      edges += counting.message(vertex);
      counting.vote_to_halt(vertex);
    }
  }

  std::uint64_t by_window = 0;
  Window<std::uint64_t> window(group, {&by_window, 1});
  window.accumulate({&edges, 1}, 0, 0, Reduce::sum);
  window.fence();

  std::uint64_t by_codec = 0;
  for (const auto& text : all_gather_values(group, std::to_string(edges))) by_codec += std::stoull(text);

  const std::string path = task.checkpoint_folder() + "/counts";
  const View counts{.element = {Element::Kind::unsigned_integer, sizeof edges}};
  CollectiveWriter(group, path, counts)
      .write_at(group.rank(), {reinterpret_cast<char*>(&edges), sizeof edges});
  std::vector<std::uint64_t> read(group.size());
  CollectiveReader(group, path, counts)
      .read({reinterpret_cast<char*>(read.data()), read.size() * sizeof edges});

  if (group.rank() != 0) return;
  for (const auto total : {by_window, by_codec, std::reduce(read.begin(), read.end())})
    task.emit(std::to_string(total));
}

/// Records that each end in a mark.
class Marked final : public Format {
 public:
  explicit Marked(const Options& options) : mark_(text_option(options, "mark").value_or(";").at(0)) {}

  std::size_t decode(std::span<char> bytes, bool /*last*/, Sink& sink) override {
    const auto whole = bytes.first(std::string_view(bytes.data(), bytes.size()).rfind(mark_) + 1);
    std::ranges::replace(whole, mark_, '\n');
    if (!whole.empty()) sink.put_block({{whole.data(), whole.size()}});
    return whole.size();
  }

 private:
  char mark_;
};

}  // namespace

int main(int argc, char** argv) {
  // Its aborts are meant, so a sanitizer is not to report them.
  std::signal(SIGABRT, SIG_DFL);
  Program program;
  program.operators["repeat"] = {.options = {"times", "at_first"}, .prepare = repeat};
  program.gangs["show"] = {.inputs = {{"left"}, {"right", false}}, .options = {"row_length"}, .run = show};
  program.gangs["steps"] = {.inputs = {}, .options = {"culprit", "how", "once"}, .run = steps};
  program.formats["marked"] = {.extensions = {".marked"}, .make = [](const Options& options, RecordFormat) {
                                 return std::make_unique<Marked>(options);
                               }};
  program.gangs["tour"] = {.inputs = {{"edges"}}, .run = tour};
  program.gangs["unfinished"] = {};

  const std::string_view name = argv[0];
  if (!name.ends_with("unit-test"))
    return serve(program, argc, argv, name.ends_with("stale") ? 1 : sdk_version);
  std::cout << test_gang(program.gangs["tour"], {.ranks = 5, .inputs = {{"edges", {"1 2\n2 3\n"}}}}).front();
}
