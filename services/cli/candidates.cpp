#include "cli/candidates.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "cli/client.hpp"
#include "cli/command_table.hpp"
#include "cli/job_status.hpp"
#include "cli/node_state.hpp"
#include "cli/print.hpp"

namespace shoal::cli {
namespace {

using Words = std::span<const std::string>;

/// The answer for one word.
class Candidates {
 public:
  explicit Candidates(std::string_view word) : word_(word) {}

  /// What is typed after the settled part.
  [[nodiscard]] std::string_view typed() const { return word_.substr(settled_); }
  /// Settles the word up to its next `=`. Returns false if it has none.
  bool pass_equals() {
    const auto equals = word_.find('=', settled_);
    if (equals != std::string_view::npos) settled_ = equals + 1;
    return equals != std::string_view::npos;
  }

  void leave_to_shell(std::string_view kind) { kind_ = kind; }
  void offer(std::string_view candidate, std::string_view description = {}) {
    if (!candidate.starts_with(typed()) || on_one_line(candidate) != candidate) return;
    lines_ += fmt::format("{}\t{}\n", candidate, on_one_line(description));
    ++count_;
  }
  [[nodiscard]] std::size_t count() const { return count_; }

  [[nodiscard]] std::string text() const {
    return fmt::format("{}\t{}\n{}", kind_, word_.substr(0, settled_), lines_);
  }

 private:
  std::string_view word_;
  std::size_t settled_ = 0;
  std::string_view kind_ = "words";
  std::string lines_;
  std::size_t count_ = 0;
};

void offer_newest_jobs(Client& client, Candidates& out) {
  constexpr std::size_t most = 50;
  const auto answer =
      client.ask(msg::Message::JOBS, [](msg::Message::Builder request) { request.setListJobs(0); });
  const auto jobs = answer->getJobs();
  for (auto index = jobs.size(); index > 0 && out.count() < most; --index) {
    const auto job = jobs[index - 1];
    out.offer(std::to_string(job.getId()), fmt::format("{}, {}", view(job.getName()), state_name(job)));
  }
}

void offer_nodes(Client& client, Candidates& out) {
  const auto answer =
      client.ask(msg::Message::NODES, [](msg::Message::Builder request) { request.setListNodes(); });
  for (const auto node : answer->getNodes()) out.offer(view(node.getName()), state_name(node));
}

void offer_queues(Client& client, Candidates& out) {
  const auto answer =
      client.ask(msg::Message::QUEUES, [](msg::Message::Builder request) { request.setListQueues(); });
  for (const auto queue : answer->getQueues()) out.offer(view(queue.getPath()));
}

void offer_users(Client& client, Candidates& out) {
  const auto answer =
      client.ask(msg::Message::USERS, [](msg::Message::Builder request) { request.setListUsers(); });
  for (const auto user : answer->getUsers()) out.offer(view(user.getName()));
}

/// A key press must not hang on a cluster that is silent.
void give_up_soon() {
  constexpr unsigned patience_seconds = 2;
  std::signal(SIGALRM, [](int) { ::_exit(static_cast<int>(Fault::unreachable)); });
  ::alarm(patience_seconds);
}

/// A value's name in the help says what it is.
void offer_values(std::string_view value, const AccessOption& access, Candidates& out) {
  const auto from_cluster = [&](void (*offer)(Client&, Candidates&)) {
    if (!access.given()) return;
    give_up_soon();
    Client client(access);
    offer(client, out);
  };
  if (value == "ID") return from_cluster(offer_newest_jobs);
  if (value == "NODE") return from_cluster(offer_nodes);
  if (value == "QUEUE") return from_cluster(offer_queues);
  if (value == "USER") return from_cluster(offer_users);
  if (value == "DIR") return out.leave_to_shell("folders");
  if (value == "PROGRAM") return out.leave_to_shell("programs");
  if (value.starts_with("FILE") || value.ends_with(".toml") || value == "ARG" ||
      (value.ends_with("=PATH") && out.pass_equals()))
    return out.leave_to_shell("files");
  if (value.find('|') == std::string_view::npos) return;
  for (std::size_t start = 0, end = 0; start < value.size(); start = end + 1) {
    end = std::min(value.find('|', start), value.size());
    out.offer(value.substr(start, end - start));
  }
}

/// Null unless the word names an option that takes a value.
const Syntax::Option* option_with_value(const Syntax& syntax, std::string_view word) {
  const auto found = std::ranges::find(syntax.options, word.substr(0, word.find('=')), &Syntax::Option::name);
  return found == syntax.options.end() || found->value.empty() ? nullptr : &*found;
}

void offer_arguments(const Syntax& syntax, Words before, Candidates& out) {
  std::optional<std::string> access_path;
  const Syntax::Option* awaiting_value = nullptr;
  bool past_options = false;
  std::size_t operands = 0;
  for (const std::string& word : before) {
    if (const auto* option = std::exchange(awaiting_value, nullptr)) {
      if (option->name == "--access") access_path = word;
    } else if (past_options || !word.starts_with('-')) {
      ++operands;
    } else if (word == "--") {
      past_options = true;
    } else if (const auto equals = word.find('='); equals == std::string::npos) {
      awaiting_value = option_with_value(syntax, word);
    } else if (word.starts_with("--access=")) {
      access_path = word.substr(equals + 1);
    }
  }

  const AccessOption access(access_path);
  if (awaiting_value != nullptr) return offer_values(awaiting_value->value, access, out);
  if (syntax.repeats_last_operand) operands = std::min(operands, syntax.operands.size() - 1);
  if (operands < syntax.operands.size() && (past_options || !out.typed().starts_with('-')))
    return offer_values(syntax.operands[operands], access, out);
  if (past_options) return;
  const auto* option = option_with_value(syntax, out.typed());
  if (option != nullptr && out.pass_equals()) return offer_values(option->value, access, out);
  for (const auto& each : syntax.options) out.offer(each.name, each.help);
}

void offer_commands(Candidates& out) {
  std::string_view previous;
  for (const Command& command : all_commands()) {
    const auto word = command.name.substr(0, command.name.find(' '));
    if (std::exchange(previous, word) != word) out.offer(word, word == command.name ? command.summary : "");
  }
  if (!out.typed().starts_with('-')) return;
  out.offer("--help", "List the commands");
  out.offer("--version", "Print the version");
}

void offer_next_word(Words before, Candidates& out) {
  if (!before.empty() && before[0] == "help") before = before.subspan(1);
  if (before.empty()) return offer_commands(out);
  if (const auto* command = find_command(before[0]))
    return offer_arguments(Arguments::syntax_of(command->run), before.subspan(1), out);
  for (const auto* command : subcommands_of(before[0])) {
    const auto word = command->name.substr(before[0].size() + 1);
    if (before.size() == 1) {
      out.offer(word, command->summary);
    } else if (before[1] == word) {
      offer_arguments(Arguments::syntax_of(command->run), before.subspan(2), out);
    }
  }
}

}  // namespace

void print_candidates(std::span<const std::string> words) {
  if (words.empty()) return;
  Candidates candidates(words.back());
  offer_next_word(words.first(words.size() - 1), candidates);
  print(candidates.text());
}

}  // namespace shoal::cli
