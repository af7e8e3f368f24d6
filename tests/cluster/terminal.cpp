#include "cluster/terminal.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "cluster/text.hpp"
#include "support/errors.hpp"

namespace shoal::test {

Terminal::Terminal()
    : master_(checked(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK), "cannot open a terminal")) {
  checked(::unlockpt(master_.get()), "cannot unlock a terminal");
  slave_.reset(
      checked(::open(::ptsname(master_.get()), O_RDWR | O_NOCTTY | O_CLOEXEC), "cannot open a terminal"));
}

Setup Terminal::setup(const std::string& kind) const {
  return {.variables = {"TERM=" + kind, "NO_COLOR="}, .out_fd = slave_.get(), .err_fd = slave_.get()};
}

void Terminal::resize(unsigned short rows, unsigned short columns) {
  const winsize size{.ws_row = rows, .ws_col = columns};
  checked(::ioctl(master_.get(), TIOCSWINSZ, &size), "cannot resize a terminal");
}

void Terminal::type(std::string_view keys) { write_all(master_.get(), keys, "cannot type"); }

bool Terminal::has_usual_modes() const {
  termios modes{};
  checked(::tcgetattr(slave_.get(), &modes), "cannot ask a terminal");
  return (modes.c_lflag & (ICANON | ECHO)) == (ICANON | ECHO);
}

const std::string& Terminal::received() {
  std::array<char, 4096> buffer{};
  for (ssize_t count = 0; (count = ::read(master_.get(), buffer.data(), buffer.size())) > 0;) {
    received_.append(buffer.data(), count);
  }
  return received_;
}

// The cursor only ever moves up in order to replace all below it, so the screen is a stack of lines.
std::string Terminal::screen() {
  Lines lines{""};
  for (std::string_view rest = received(); !rest.empty(); rest.remove_prefix(1)) {
    if (rest.front() == '\033') {
      const auto end = rest.find_first_of("AHJKlhm");
      if (end == std::string_view::npos) break;
      if (rest[end] == 'A')
        lines.resize(lines.size() - std::min(lines.size() - 1, std::stoul(std::string(rest.substr(2, end)))));
      if (rest[end] == 'H') lines.resize(1);
      if (rest[end] == 'J' || rest[end] == 'K') lines.back().clear();
      rest.remove_prefix(end);
    } else if (rest.front() == '\n') {
      lines.emplace_back();
    } else if (rest.front() != '\r') {
      lines.back() += rest.front();
    }
  }
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  return join_lines(lines);
}

void Terminal::await(const std::string& text) {
  until("the screen shows " + text, [&] { return contains(screen(), text); });
}

}  // namespace shoal::test
