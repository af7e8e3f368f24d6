// The `main` of users' programs.

#include <fmt/core.h>

#include <span>

#include "base/system.hpp"
#include "executor/executor.hpp"
#include "operators/gangs.hpp"
#include "operators/registry.hpp"
#include "programs/description.hpp"

namespace shoal {
namespace {

executor::Repertoire repertoire_of(const Program& program) {
  // All that is built in comes along, since a chain holds its exchange and whatever was fused with it.
  executor::Repertoire repertoire{operators::built_in(), program.gangs, program.formats};
  repertoire.gangs.insert(operators::built_in_gangs().begin(), operators::built_in_gangs().end());
  repertoire.formats.insert(built_in_formats().begin(), built_in_formats().end());
  for (const auto& [name, offered] : program.operators)
    repertoire.operators[programs::step_name(name)] = offered.prepare;
  return repertoire;
}

template <class Registry>
void list_names(std::string_view kind, const Registry& registry) {
  for (const auto& [name, entry] : registry) fmt::print(stderr, "  {} = \"{}\"\n", kind, name);
}

}  // namespace

int serve(const Program& program, int argc, const char* const* argv, std::uint32_t built_for) {
  const std::span words(argv, argc);
  const bool asked = words.size() >= 3 && words[1] == programs::describe_flag;
  const auto tell_shoal = [](std::string_view bytes) {
    write_all(programs::answer_fd, bytes, "cannot answer Shoal");
  };
  if (asked) tell_shoal(programs::greeting(built_for));
  // `program` may have another layout than this library knows.
  if (built_for != sdk_version) {
    fmt::print(stderr,
               "this program was built for version {} of Shoal's SDK, and loads version {}; build it again\n",
               built_for, sdk_version);
    return static_cast<int>(Fault::invalid);
  }
  if (words.size() == 3 && words[1] == executor::take_over_flag) {
    const auto problem = programs::version_problem(std::to_string(sdk_version), words[2]);
    if (!problem) executor::take_over(repertoire_of(program));
    fmt::print(stderr, "this program {}\n", *problem);
    return static_cast<int>(Fault::invalid);
  }
  if (asked) {
    Options options;
    for (std::size_t i = 3; i + 1 < words.size(); i += 2) options.emplace(words[i], words[i + 1]);
    tell_shoal(programs::answer(program, words[2], options));
    return 0;
  }
  fmt::print(stderr,
             "Shoal runs this program. Give its path as \"program\" in a stage of a job file, with:\n");
  list_names("operator", program.operators);
  list_names("operator", program.gangs);
  list_names("format", program.formats);
  return static_cast<int>(Fault::invalid);
}

}  // namespace shoal
