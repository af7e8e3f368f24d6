#include "base/text.hpp"
#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/print.hpp"

namespace shoal::cli {

void explain_command(Arguments& arguments) {
  const JobRequest job(arguments);
  const auto answer = Client(job.access).ask(msg::Message::EXPLANATION, [&](msg::Message::Builder out) {
    out.setExplain(job.id);
  });
  const auto explanation = view(answer->getExplanation());
  print(job.json ? explanation_json(job.id, explanation) : printable(explanation));
}

}  // namespace shoal::cli
