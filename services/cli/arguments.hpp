#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace shoal::cli {

/// The words after a command's name. A command declares what it takes, and then calls `parse`, which fills
/// the variables. CLI11 stays out of this header, for compile time.
class Arguments {
 public:
  Arguments(std::string_view command, std::string_view summary, std::vector<std::string> words);
  ~Arguments();

  // `name` is such as `--json` or `-0,--null`; `value` is such as `FILE`.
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
