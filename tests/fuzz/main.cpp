// fuzzer --target=NAME [--seeds=FOLDER] [LIBFUZZER'S ARGUMENTS]: it first writes the target's seeds to the
// folder. All paths must be absolute, since it works in a temporary folder.
#include <fmt/core.h>

#include <cstdlib>
#include <span>

#include "fuzz/target.hpp"
#include "support/scratch.hpp"

namespace {

shoal::fuzz::Target chosen_target;

/// libFuzzer passes over arguments that start with two dashes.
std::string_view option_value(std::span<char*> arguments, std::string_view prefix) {
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(prefix)) return argument.substr(prefix.size());
  }
  return {};
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer chose the names.
extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  using namespace shoal;
  const std::span arguments(*argv, *argc);
  const auto target = fuzz::targets.find(option_value(arguments, "--target="));
  if (target == fuzz::targets.end()) {
    fmt::print(stderr, "error: give --target= and one of these:\n");
    for (const auto& [name, make] : fuzz::targets) fmt::print(stderr, "  {}\n", name);
    std::exit(2);
  }
  static const test::Scratch scratch;
  std::filesystem::create_directory("work");
  std::filesystem::current_path("work");
  chosen_target = target->second();

  const auto folder = option_value(arguments, "--seeds=");
  if (folder.empty()) return 0;
  for (const fuzz::Parser& parser : chosen_target) {
    for (int number = 0; const std::string& seed : parser.seeds)
      test::write_text(fmt::format("{}/seed-{}{}", folder, parser.tag, ++number), parser.tag + seed);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  shoal::fuzz::run(chosen_target, {reinterpret_cast<const char*>(data), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
