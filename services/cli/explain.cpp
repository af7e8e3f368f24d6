#include "base/text.hpp"
#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/print.hpp"

namespace shoal::cli {

void explain_command(Arguments& arguments) {
  JobIdOperand operand(arguments);
  AccessOption access(arguments);
  bool json = false;
  arguments.flag("--json", json, "Print JSON");
  arguments.parse();

  const auto id = operand.value();
  const auto answer =
      Client(access).ask(msg::Message::EXPLANATION, [&](msg::Message::Builder out) { out.setExplain(id); });
  const auto explanation = view(answer->getExplanation());
  print(json ? explanation_json(id, explanation) : printable(explanation));
}

}  // namespace shoal::cli
