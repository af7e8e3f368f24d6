#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/json_lines.hpp"
#include "cli/pages.hpp"
#include "cli/print.hpp"

namespace shoal::cli {
namespace {

/// A physical stage's name joins those of the job file's stages that it runs with `+`.
void require_stage(Client& client, std::uint64_t job, const std::string& name) {
  const auto status =
      client.ask(msg::Message::JOB_STATUS, [&](msg::Message::Builder out) { out.setGetStatus(job); });
  std::vector<std::string> known;
  for (const auto stage : status->getJobStatus().getStages()) {
    const auto joined = fmt::format("+{}+", view(stage.getName()));
    if (joined.find('+' + name + '+') != std::string::npos ||
        joined.find('+' + name + '#') != std::string::npos)
      return;
    for (std::size_t start = 1, end = 0; !stage.getHousekeeping() && start < joined.size(); start = end + 1) {
      end = joined.find('+', start);
      known.push_back(joined.substr(start, end - start));
    }
  }
  fail(Fault::invalid, "job {} has no stage {}{}", job, quote(name), suggest(name, known));
}

/// Tasks' pieces come mixed, and may end within a line.
class LogLines {
 public:
  std::string add(msg::Page::Reader page) {
    std::string text;
    for (unsigned index = 0; const auto from : page.getSources()) {
      const Source source{from.getStage(), from.getTask(), from.getAttempt()};
      const auto encode = [source](std::string_view line) {
        return log_line_json(source.stage, source.task, source.attempt, line);
      };
      const auto entry = open_.try_emplace(source, encode).first;
      text += entry->second.add(view(page.getChunks()[index++]));
      if (!entry->second.in_line()) open_.erase(entry);
    }
    return text;
  }

  std::string finish() {
    std::string text;
    for (auto& [source, lines] : open_) text += lines.finish();
    return text;
  }

 private:
  struct Source {
    std::string stage;
    std::uint32_t task = 0;
    std::uint32_t attempt = 0;

    auto operator<=>(const Source&) const = default;
  };

  std::map<Source, JsonLines> open_;
};

}  // namespace

void logs_command(Arguments& arguments) {
  JobIdOperand operand(arguments);
  AccessOption access(arguments);
  bool follow = false;
  std::optional<std::string> stage;
  std::optional<std::string> task;
  arguments.flag("-f,--follow", follow, "Go on until the job has ended");
  arguments.option("--stage", "NAME", stage, "Only this stage, as the job file names it");
  arguments.option("--task", "N", task, "Only this task, counted from 0");
  bool json = false;
  arguments.flag("--json", json, "Print each line as JSON, with its stage, task and attempt");
  arguments.parse();

  const auto id = operand.value();
  std::optional<std::uint64_t> task_index;
  if (task) task_index = parse_number(*task, "a task's number; they count from 0");
  auto choose = [&](msg::ReadPage::Builder request) {
    auto logs = request.initLogs();
    if (stage) logs.setStage(as_text(*stage));
    if (task_index) logs.setTask(static_cast<std::int64_t>(*task_index));
  };
  Client client(access);
  if (stage) require_stage(client, id, *stage);
  LogLines lines;
  read_pages(client, id, follow, choose,
             [&](msg::Page::Reader page) { json ? print(lines.add(page)) : print_stored(chunks_of(page)); });
  print(lines.finish());
}

}  // namespace shoal::cli
