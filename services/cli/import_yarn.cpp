#include "cli/commands.hpp"
#include "cli/print.hpp"
#include "simulator/yarn_import.hpp"

namespace shoal::cli {

void import_yarn_command(Arguments& arguments) {
  std::vector<std::string> paths;
  arguments.operands("FILE", paths);
  arguments.parse();

  const simulator::YarnImport imported = simulator::import_yarn(paths);
  print(imported.toml);
  for (const std::string& note : imported.notes) print_message(note + '\n');
}

}  // namespace shoal::cli
