#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

/// What a terminal can show, and how.
namespace shoal::cli {

// A line that wrapped would take two rows, and put out whatever counts them.
inline constexpr std::string_view stop_wrapping = "\033[?7l";
inline constexpr std::string_view resume_wrapping = "\033[?7h";

/// Whether it is a terminal, and no dumb one.
bool can_move_cursor(int fd);

struct TerminalSize {
  std::size_t rows = 24;
  std::size_t columns = 80;
};

/// The usual size, if it states none.
TerminalSize terminal_size(int fd);

/// The values are the terminal's codes.
enum class Colour { none = 0, bold = 1, red = 31, green = 32, yellow = 33, cyan = 36 };

/// The text as it is, unless `fd` is a terminal that has colours and NO_COLOR is unset or empty.
std::string paint(std::string_view text, Colour colour, int fd);

/// How many columns the text takes: two for a wide character, and none for a combining one.
std::size_t width_of(std::string_view text);

/// A line cut to that many columns, which then ends in `…`. What `paint` has added takes no room.
std::string clip(std::string_view line, std::size_t columns);

/// Such as `[#####               ]`.
std::string bar(std::uint64_t part, std::uint64_t whole);

}  // namespace shoal::cli
