#include "cli/terminal.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/utf8.hpp"

namespace shoal::cli {
namespace {

constexpr std::string_view plain = "\033[0m";

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

bool can_move_cursor(int fd) { return ::isatty(fd) == 1 && variable("TERM") != "dumb"; }

TerminalSize terminal_size(int fd) {
  winsize size{};
  if (::ioctl(fd, TIOCGWINSZ, &size) != 0 || size.ws_row == 0 || size.ws_col == 0) return {};
  return {size.ws_row, size.ws_col};
}

std::string paint(std::string_view text, Colour colour, int fd) {
  if (colour == Colour::none || !variable("NO_COLOR").empty() || !can_move_cursor(fd))
    return std::string(text);
  return fmt::format("\033[{}m{}{}", static_cast<int>(colour), text, plain);
}

std::string clip(std::string_view line, std::size_t columns) {
  std::size_t characters = 0;
  std::size_t last_start = 0;
  for (std::size_t at = 0; at < line.size();) {
    if (line[at] == '\033') {
      at = std::min(line.find('m', at), line.size()) + 1;
      continue;
    }
    if (characters++ == columns) {
      const auto kept = line.substr(0, last_start);
      return fmt::format("{}…{}", kept, kept.find('\033') == std::string_view::npos ? "" : plain);
    }
    last_start = at;
    at += first_character(line.substr(at)).bytes;
  }
  return std::string(line);
}

std::string bar(std::uint64_t part, std::uint64_t whole) {
  constexpr std::uint64_t width = 20;
  const auto filled = whole == 0 ? 0 : width * std::min(part, whole) / whole;
  return fmt::format("[{:<{}}]", std::string(filled, '#'), width);
}

}  // namespace shoal::cli
