#include "base/start_failure.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>

#include "base/text.hpp"

namespace shoal {
namespace {

bool is_plain_file(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

/// Empty if there is no such file.
std::string find_program(const std::string& program) {
  if (program.find('/') != std::string::npos) return is_plain_file(program) ? program : "";
  const char* search_path = std::getenv("PATH");
  std::istringstream folders(search_path == nullptr ? "" : search_path);
  for (std::string folder; std::getline(folders, folder, ':');) {
    auto path = fmt::format("{}/{}", folder.empty() ? "." : folder, program);
    if (is_plain_file(path)) return path;
  }
  return {};
}

/// Empty unless the file is a script whose first line is at fault.
std::string first_line_fault(const std::string& path, int error) {
  std::array<char, 256> start{};
  std::ifstream file(path);
  file.read(start.data(), start.size());
  const std::string_view head(start.data(), file.gcount());
  const auto line = head.substr(0, head.find('\n'));
  if (!line.starts_with("#!")) {
    if (error != ENOEXEC || head.find('\0') != std::string_view::npos) return {};
    return "it does not start with a #! line; add one, such as #!/bin/sh";
  }
  if (line.ends_with('\r')) return "its #! line ends in CR; save it with LF line ends";
  std::string interpreter;
  std::istringstream(std::string(line.substr(2))) >> interpreter;
  if (is_plain_file(interpreter)) return {};
  return fmt::format("its #! line names {}, which does not exist; correct the line", quote(interpreter));
}

}  // namespace

std::string explain_start_failure(const std::string& program, int error) {
  auto cause = std::generic_category().message(error);
  if (const auto path = find_program(program); !path.empty()) {
    if (error == EACCES && ::access(path.c_str(), X_OK) < 0)
      return cause + "; make it executable with chmod +x";
    const auto fault = error == ENOENT || error == ENOEXEC ? first_line_fault(path, error) : "";
    return fault.empty() ? cause : fault;
  }
  if (error != ENOENT) return cause;
  if (is_plain_file(program)) return fmt::format("it is not in PATH; write {}", quote("./" + program));
  if (program.find_first_of(" \t\n|&;<>$*~=") == std::string::npos) return cause;
  return cause + "; no shell is involved, so give the program and each argument apart, or run sh -c";
}

}  // namespace shoal
