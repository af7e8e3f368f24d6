#include "cli/screen.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

#include "base/signals.hpp"
#include "cli/print.hpp"
#include "cli/terminal.hpp"

namespace shoal::cli {
namespace {

constexpr std::string_view to_spare_screen = "\033[?1049h\033[?25l";
constexpr std::string_view to_usual_screen = "\033[?25h\033[?1049l";
constexpr std::string_view erase_line = "\033[2K";

Fd catch_screen_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGWINCH, SIGTSTP, SIGQUIT}) sigaddset(&signals, number);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return Fd(checked(::signalfd(-1, &signals, SFD_CLOEXEC), "cannot catch signals"));
}

}  // namespace

Screen::Screen()
    : stop_signals_(catch_stop_signals()),
      screen_signals_(catch_screen_signals()),
      keys_(::isatty(STDIN_FILENO) == 1 ? STDIN_FILENO : STDOUT_FILENO) {
  enter();
}

void Screen::enter() {
  checked(::tcgetattr(STDOUT_FILENO, &modes_before_), "cannot use the terminal");
  termios modes = modes_before_;
  modes.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
  modes.c_cc[VMIN] = 1;
  modes.c_cc[VTIME] = 0;
  checked(::tcsetattr(STDOUT_FILENO, TCSANOW, &modes), "cannot use the terminal");
  print(fmt::format("{}{}", to_spare_screen, stop_wrapping));
}

void Screen::leave() {
  const auto codes = fmt::format("{}{}", resume_wrapping, to_usual_screen);
  // Nothing can be done for a terminal that has gone.
  if (::write(STDOUT_FILENO, codes.data(), codes.size()) >= 0)
    ::tcsetattr(STDOUT_FILENO, TCSANOW, &modes_before_);
}

void Screen::show(std::string_view lines) {
  const auto size = terminal_size(STDOUT_FILENO);
  // Erasing a row at a time, in one write, avoids flicker. The last row has no LF, which would scroll.
  std::string picture = "\033[H";
  for (std::size_t row = 0; row < size.rows; ++row) {
    const auto line = lines.substr(0, lines.find('\n'));
    lines.remove_prefix(std::min(lines.size(), line.size() + 1));
    picture.append(row == 0 ? "" : "\n").append(erase_line).append(clip(line, size.columns));
  }
  print(picture);
}

bool Screen::take_keys() {
  std::array<char, 64> keys{};
  const auto count = ::read(keys_, keys.data(), keys.size());
  if (count < 0 && errno == EBADF) keys_ = -1;
  if (count < 0) return errno != EIO;
  return count > 0 && std::string_view(keys.data(), count).find_first_of("qQ") == std::string_view::npos;
}

bool Screen::await_change(int news) {
  std::array<pollfd, 4> watched{
      {{stop_signals_.get(), POLLIN}, {keys_, POLLIN}, {screen_signals_.get(), POLLIN}, {news, POLLIN}}};
  checked(TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), -1)), "cannot wait");
  const auto& [stop, keys, signals, other] = watched;
  if (stop.revents != 0 || (keys.revents != 0 && !take_keys())) return false;
  const int number = signals.revents == 0 ? 0 : take_signal(screen_signals_.get());
  if (number == SIGTSTP) {
    leave();
    ::raise(SIGSTOP);
    enter();
  }
  return number != SIGQUIT;
}

}  // namespace shoal::cli
