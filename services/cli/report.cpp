#include <fmt/core.h>

#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/print.hpp"
#include "cli/report_text.hpp"

namespace shoal::cli {

void report_command(Arguments& arguments) {
  JobIdOperand operand(arguments);
  AccessOption access(arguments);
  std::optional<std::string> output;
  bool json = false;
  arguments.option("--output", "FILE", output, "Write there, instead of to shoal-job-ID.html");
  arguments.flag("--json", json, "Print the page's data as JSON, or write it to --output");
  arguments.parse();

  const auto id = operand.value();
  if (std::error_code absent; output && std::filesystem::equivalent(*output, access.path(), absent))
    fail(Fault::invalid, "--output would write over the access file {}; name another file", quote(*output));
  // A long journal takes a while to read.
  const auto answer = Client(access).ask_and_wait(msg::Message::TIMELINE,
                                                  [&](msg::Message::Builder out) { out.setGetTimeline(id); });
  const auto text = json ? report_json(answer->getTimeline()) : report_html(answer->getTimeline());
  if (output) return save_file(*output, text);
  if (json) return print(text);
  const auto path = fmt::format("shoal-job-{}.html", id);
  save_file(path, text);
  print(path + '\n');
}

}  // namespace shoal::cli
