#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "base/system.hpp"
#include "cli/arguments.hpp"

/// What several commands take alike. Each declares itself, and has its value after `Arguments::parse`.
namespace shoal::cli {

class AccessOption {
 public:
  explicit AccessOption(Arguments& arguments);
  /// As if `--access` had this value.
  explicit AccessOption(std::optional<std::string> path) : path_(std::move(path)) {}

  /// Whether `--access` or SHOAL_ACCESS names a file.
  [[nodiscard]] bool given() const;
  /// Throws an `invalid` error if neither does.
  [[nodiscard]] std::string path() const;

 private:
  std::optional<std::string> path_;
};

class JobIdOperand {
 public:
  explicit JobIdOperand(Arguments& arguments) { arguments.operand("ID", text_); }

  [[nodiscard]] std::uint64_t value() const;

 private:
  std::string text_;
};

/// The whole command line of a question about the cluster.
struct ClusterRequest {
  /// Parses.
  explicit ClusterRequest(Arguments& arguments, const char* json_help = "Print JSON");

  AccessOption access;
  bool json = false;
};

/// The same about one job.
struct JobRequest {
  explicit JobRequest(Arguments& arguments, const char* json_help = "Print JSON");

  AccessOption access;
  bool json = false;
  std::uint64_t id = 0;
};

/// Splits at the first `=`. `what` is such as `a label; write KEY=VALUE`.
std::pair<std::string, std::string> split_assignment(const std::string& text, std::string_view what);

/// Empties or makes the file that an option names for a command's result.
Fd create_file(const std::string& path);
void save_file(const std::string& path, std::string_view text);

/// Reads a whole number that is not negative. `what` is such as `a job id`.
std::uint64_t parse_number(std::string_view text, std::string_view what);

}  // namespace shoal::cli
