#include <fcntl.h>
#include <fmt/core.h>

#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/print.hpp"
#include "cli/report_text.hpp"

namespace shoal::cli {
namespace {

void save_report(const std::string& path, std::string_view text) {
  const auto what = "cannot write " + quote(path);
  const Fd file(
      checked(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666), what, Fault::invalid));
  write_all(file.get(), text, what);
}

}  // namespace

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
  if (output) return save_report(*output, text);
  if (json) return print(text);
  const auto path = fmt::format("shoal-job-{}.html", id);
  save_report(path, text);
  print(path + '\n');
}

}  // namespace shoal::cli
