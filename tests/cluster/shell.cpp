#include "cluster/shell.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <cstdlib>
#include <iterator>
#include <sstream>

namespace shoal::test {

Outcome run_bash(const Site& site, std::string_view script) {
  write_text(site.aside("script"), script);
  const auto line =
      fmt::format(R"(env -u SHOAL_ACCESS PATH='{}':"$PATH" timeout 300 bash '{}' </dev/null >'{}' 2>'{}')",
                  std::filesystem::path(SHOAL_PROGRAM).parent_path().string(), site.aside("script"),
                  site.aside("script.out"), site.aside("script.err"));
  const int status = std::system(line.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          read_text(site.aside("script.out")), read_text(site.aside("script.err"))};
}

Words candidates_after(const Site& site, Words words) {
  words.insert(words.begin(), "__complete");
  auto lines = lines_of(site.output_of(words));
  lines.erase(lines.begin());
  for (auto& line : lines) line.resize(line.find('\t'));
  return lines;
}

Words command_names(const Site& site) {
  Words names;
  for (const auto& line : lines_of(site.output_of({"--help"}))) {
    // A summary starts with a capital.
    if (!line.starts_with("  ")) continue;
    const auto words = words_of(line);
    names.push_back(std::islower(words.at(1).front()) != 0 ? words[0] + ' ' + words[1] : words[0]);
  }
  return names;
}

Words words_of(std::string_view text) {
  std::istringstream stream{std::string(text)};
  return {std::istream_iterator<std::string>(stream), {}};
}

}  // namespace shoal::test
