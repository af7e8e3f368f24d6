#include "cli/terminal.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cstdlib>
#include <cwchar>

#include "base/utf8.hpp"

namespace shoal::cli {
namespace {

constexpr std::string_view plain = "\033[0m";

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// The process keeps the C locale, in which `wcwidth` knows only ASCII.
std::size_t columns_of(Character character) {
  if (character.bytes == 1) return 1;
  static auto* const utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  auto* const before = ::uselocale(utf8);
  const int columns = ::wcwidth(static_cast<wchar_t>(character.code));
  ::uselocale(before);
  return columns < 0 ? 1 : columns;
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

std::size_t width_of(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    const Character first = first_character(text);
    width += columns_of(first);
    text.remove_prefix(first.bytes);
  }
  return width;
}

std::string clip(std::string_view line, std::size_t columns) {
  std::size_t width = 0;
  std::string_view kept;  // What leaves room for the ellipsis.
  for (std::size_t at = 0; at < line.size();) {
    if (line[at] == '\033') {
      at = std::min(line.find('m', at), line.size()) + 1;
      continue;
    }
    if (width < columns) kept = line.substr(0, at);
    const Character next = first_character(line.substr(at));
    width += columns_of(next);
    if (width > columns)
      return fmt::format("{}…{}", kept, kept.find('\033') == std::string_view::npos ? "" : plain);
    at += next.bytes;
  }
  return std::string(line);
}

std::string bar(std::uint64_t part, std::uint64_t whole) {
  constexpr std::uint64_t width = 20;
  const auto filled = whole == 0 ? 0 : width * std::min(part, whole) / whole;
  return fmt::format("[{:<{}}]", std::string(filled, '#'), width);
}

}  // namespace shoal::cli
