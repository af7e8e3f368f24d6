#include "cli/arguments.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/print.hpp"

namespace shoal::cli {
namespace {

/// Leaves a command once it has declared what it takes.
struct Declared : std::exception {};

}  // namespace

struct Arguments::Parser {
  struct Operand {
    std::string value;
    std::string* into = nullptr;
  };

  CLI::Option* add_option(const char* name, const char* value, const char* help, CLI::callback_t store) {
    return app.add_option(name, std::move(store), help)->type_name(value)->expected(1);
  }

  [[nodiscard]] std::string usage() const {
    std::string text = fmt::format("shoal {}{} [OPTIONS]", command, required_usage);
    for (const auto& single : singles) text += " " + single.value;
    if (rest != nullptr) text += fmt::format(" [--] {}...", rest_value);
    return text;
  }

  [[nodiscard]] std::string help() const {
    std::string text = fmt::format("{}.\n\nUsage: {}\n\nOptions:\n", summary, usage());
    for (const auto* option : app.get_options()) {
      const auto form = option->get_name(false, true) + " " + option->get_type_name();
      text += fmt::format("  {:<24} {}\n", form, option->get_description());
    }
    text += "\nExamples:\n  ";
    for (const char c : examples) text.append(1, c).append(c == '\n' ? 2 : 0, ' ');
    return text + '\n';
  }

  [[nodiscard]] Syntax syntax() const {
    Syntax syntax{.repeats_last_operand = rest != nullptr};
    for (const auto* option : app.get_options())
      syntax.options.push_back({option->get_name(), option->get_type_name(), option->get_description()});
    for (const auto& single : singles) syntax.operands.push_back(single.value);
    std::istringstream names(rest_value);
    for (std::string name; names >> name;) syntax.operands.push_back(name);
    return syntax;
  }

  [[noreturn]] void refuse(std::string_view problem) const {
    fail(Fault::invalid, "{}\n  usage: {}", problem, usage());
  }

  [[noreturn]] void refuse_flag(const std::string& word) const {
    std::vector<std::string> known;
    for (const auto* option : app.get_options()) known.push_back(option->get_name());
    const auto name = word.substr(0, word.find('='));
    // As for make, xargs and parallel.
    const bool counts_tasks = name.starts_with("-j") || name.starts_with("-P") || name == "--jobs";
    refuse(fmt::format("shoal {} has no option {}{}", command, quote(name),
                       counts_tasks && std::ranges::count(known, "--resource") != 0
                           ? "; to run 4 tasks at a time, write --resource cpu=4"
                           : suggest(name, known)));
  }

  /// Refuses an option that follows the start of a program's words, since it is most likely the program's.
  void refuse_programs_flag(const std::vector<std::string>& others) const {
    if (rest == nullptr || others.empty() || others.front().starts_with('-')) return;
    refuse(fmt::format("to pass options to {}, put -- before it", quote(others.front())));
  }

  /// Takes the options, and returns the other words. CLI11 would read `[a,b]` among those as a list.
  std::vector<std::string> take_options() {
    const auto dashes = std::ranges::find(words, "--");
    std::string problem;
    try {
      app.parse(std::vector<std::string>(std::make_reverse_iterator(dashes), words.rend()));
    } catch (const CLI::CallForHelp&) {
      refuse_programs_flag(app.remaining());
      print(help());
      ::_exit(0);
    } catch (const CLI::ParseError& error) {
      problem = error.what();
    }
    // A misspelt option comes first, since it may be why another is missing.
    auto others = app.remaining();
    for (const auto& word : others) {
      if (word.size() < 2 || word.front() != '-') continue;
      refuse_programs_flag(others);
      refuse_flag(word);
    }
    if (!problem.empty()) refuse(problem);
    if (dashes != words.end()) others.insert(others.end(), dashes + 1, words.end());
    return others;
  }

  void take_operands(const std::vector<std::string>& given) {
    auto next = given.begin();
    for (const auto& single : singles) {
      if (next == given.end()) refuse(single.value + " is missing");
      *single.into = *next++;
    }
    if (rest == nullptr) {
      if (next != given.end()) refuse(quote(*next) + " is one argument too many");
      return;
    }
    if (next == given.end()) refuse(rest_value + " is missing");
    rest->assign(next, given.end());
  }

  std::string command;
  std::string summary;
  std::string_view examples;
  bool only_declares = false;
  std::vector<std::string> words;
  CLI::App app;
  std::string required_usage;
  std::vector<Operand> singles;
  std::string rest_value;
  std::vector<std::string>* rest = nullptr;
};

Arguments::Arguments(std::string_view command, std::string_view summary, std::vector<std::string> words,
                     std::string_view examples)
    : parser_(std::make_unique<Parser>()) {
  parser_->command = command;
  parser_->summary = summary;
  parser_->examples = examples;
  parser_->words = std::move(words);
  parser_->app.allow_extras()->set_help_flag();
}

Arguments::~Arguments() = default;

Syntax Arguments::syntax_of(void (*command)(Arguments&)) {
  Arguments arguments({}, {}, {});
  arguments.parser_->only_declares = true;
  try {
    command(arguments);
  } catch (const Declared&) {
    return arguments.parser_->syntax();
  }
  return {};
}

void Arguments::flag(const char* name, bool& into, const char* help) {
  parser_->app.add_flag_callback(name, [&into] { into = true; }, help);
}

void Arguments::option(const char* name, const char* value, std::optional<std::string>& into,
                       const char* help) {
  parser_->add_option(name, value, help, [&into](const CLI::results_t& given) {
    into = given.front();
    return true;
  });
}

void Arguments::required_option(const char* name, const char* value, std::string& into, const char* help) {
  const auto store = [&into](const CLI::results_t& given) {
    into = given.front();
    return true;
  };
  parser_->add_option(name, value, help, store)->required();
  parser_->required_usage += fmt::format(" {} {}", name, value);
}

void Arguments::repeated_option(const char* name, const char* value, std::vector<std::string>& into,
                                const char* help) {
  const auto store = [&into](const CLI::results_t& given) {
    into = given;
    return true;
  };
  parser_->add_option(name, value, help, store)->take_all();
}

void Arguments::operand(const char* value, std::string& into) { parser_->singles.push_back({value, &into}); }

void Arguments::operands(const char* value, std::vector<std::string>& into) {
  parser_->rest_value = value;
  parser_->rest = &into;
}

void Arguments::parse() {
  parser_->app.set_help_flag("-h,--help", "Print this help");
  if (parser_->only_declares) throw Declared();
  parser_->take_operands(parser_->take_options());
}

}  // namespace shoal::cli
