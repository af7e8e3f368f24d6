#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/print.hpp"
#include "simulator/yarn_import.hpp"

namespace shoal::cli {

void import_yarn_command(Arguments& arguments) {
  std::vector<std::string> paths;
  arguments.operands("FILE", paths);
  bool json = false;
  arguments.flag("--json", json, "Print the configuration and the notes as JSON");
  arguments.parse();

  const simulator::YarnImport imported = simulator::import_yarn(paths);
  if (json) return print(yarn_import_json(imported.toml, imported.notes));
  print(imported.toml);
  for (const std::string& note : imported.notes) print_message(on_one_line(note) + '\n');
}

}  // namespace shoal::cli
