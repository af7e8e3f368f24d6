// A user's program for the cluster tests. It sees only the SDK's headers and library.

#include <shoal/group.hpp>
#include <shoal/program.hpp>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <iostream>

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
  if (how == "print") std::cout << "a remark\n";
}

Operator repeat(const Options& options) {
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
  Program program;
  program.operators["repeat"] = {.options = {"times"}, .prepare = repeat};
  program.gangs["show"] = {.inputs = {{"left"}, {"right", false}}, .options = {"row_length"}, .run = show};
  program.gangs["steps"] = {.inputs = {}, .options = {"culprit", "how", "once"}, .run = steps};
  program.formats["marked"] = {.extensions = {".marked"}, .make = [](const Options& options, RecordFormat) {
                                 return std::make_unique<Marked>(options);
                               }};
  return serve(program, argc, argv);
}
