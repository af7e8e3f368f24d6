#include "cli/options.hpp"

#include <fcntl.h>

#include <charconv>
#include <cstdlib>

#include "base/error.hpp"
#include "base/text.hpp"

namespace shoal::cli {
namespace {

std::string access_from_environment() {
  const char* path = std::getenv("SHOAL_ACCESS");
  return path == nullptr ? "" : path;
}

}  // namespace

AccessOption::AccessOption(Arguments& arguments) {
  arguments.option("--access", "FILE", path_, "The cluster's access file; by default, $SHOAL_ACCESS");
}

bool AccessOption::given() const { return path_ || !access_from_environment().empty(); }

std::string AccessOption::path() const {
  if (!given()) fail(Fault::invalid, "this command needs a cluster; pass --access FILE, or set SHOAL_ACCESS");
  return path_.value_or(access_from_environment());
}

std::uint64_t JobIdOperand::value() const { return parse_number(text_, "a job id; shoal jobs lists them"); }

ClusterRequest::ClusterRequest(Arguments& arguments, const char* json_help) : access(arguments) {
  arguments.flag("--json", json, json_help);
  arguments.parse();
}

JobRequest::JobRequest(Arguments& arguments, const char* json_help) : access(arguments) {
  JobIdOperand operand(arguments);
  arguments.flag("--json", json, json_help);
  arguments.parse();
  id = operand.value();
}

std::pair<std::string, std::string> split_assignment(const std::string& text, std::string_view what) {
  const auto equals = text.find('=');
  if (equals == 0 || equals == std::string::npos) fail(Fault::invalid, "{} is not {}", quote(text), what);
  return {text.substr(0, equals), text.substr(equals + 1)};
}

Fd create_file(const std::string& path) {
  const auto what = "cannot write " + quote(path);
  return Fd(
      checked(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666), what, Fault::invalid));
}

void save_file(const std::string& path, std::string_view text) {
  write_all(create_file(path).get(), text, "cannot write " + quote(path));
}

std::uint64_t parse_number(std::string_view text, std::string_view what) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end() || number < 0) {
    fail(Fault::invalid, "{} is not {}", quote(text), what);
  }
  return number;
}

}  // namespace shoal::cli
