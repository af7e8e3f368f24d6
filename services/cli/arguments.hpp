#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace shoal::cli {

/// What a command takes.
struct Syntax {
  struct Option {
    std::string name;   ///< The long one.
    std::string value;  ///< Empty for a flag.
    std::string help;
  };

  std::vector<Option> options;
  std::vector<std::string> operands;
  bool repeats_last_operand = false;
};

/// The words after a command's name. A command declares what it takes, and does nothing else before it calls
/// `parse`, which fills the variables. CLI11 stays out of this header, for compile time.
class Arguments {
 public:
  Arguments(std::string_view command, std::string_view summary, std::vector<std::string> words,
            std::string_view examples = {});
  ~Arguments();

  /// Runs a command only as far as its `parse`.
  static Syntax syntax_of(void (*command)(Arguments&));

  // `name` is such as `--json` or `-0,--null`; `value` is such as `FILE`, and tells candidates.cpp how to
  // complete it.
  void flag(const char* name, bool& into, const char* help);
  void option(const char* name, const char* value, std::optional<std::string>& into, const char* help);
  void required_option(const char* name, const char* value, std::string& into, const char* help);
  void repeated_option(const char* name, const char* value, std::vector<std::string>& into, const char* help);

  void operand(const char* value, std::string& into);
  /// One or more, after any single ones.
  void operands(const char* value, std::vector<std::string>& into);

  /// Throws an `invalid` error for a wrong command line. For `--help`, it prints that and ends the process.
  void parse();

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace shoal::cli
