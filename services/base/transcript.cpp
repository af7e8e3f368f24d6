#include "base/transcript.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "base/units.hpp"

namespace shoal {

Transcript::Transcript() {
  std::array<int, 2> ends{};
  checked(::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK), "cannot make a pipe");
  outlet.reset(ends[0]);
  inlet.reset(ends[1]);
  // The process may have another account, and open it again as /dev/stderr.
  ::fchmod(inlet.get(), DEFFILEMODE);
}

std::string take_waiting_text(int outlet) {
  std::array<char, 64 * kib> text;
  return {text.data(),
          static_cast<std::size_t>(std::max<ssize_t>(::read(outlet, text.data(), text.size()), 0))};
}

std::string quote_errors(std::string_view text) {
  constexpr int most_lines = 8;
  text.remove_prefix(text.size() - std::min(text.size(), quoted_errors_bytes));
  text = text.substr(0, text.find_last_not_of("\r\n") + 1);
  std::string lines;
  for (int i = 0; i < most_lines && !text.empty(); ++i) {
    const auto start = text.rfind('\n') + 1;
    lines.insert(0, "\n  | " + printable(text.substr(start)));
    text = text.substr(0, start == 0 ? 0 : start - 1);
  }
  return lines.empty() ? "" : "; its standard error ended:" + lines;
}

}  // namespace shoal
