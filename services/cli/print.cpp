#include "cli/print.hpp"

#include <poll.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "base/system.hpp"
#include "base/text.hpp"
#include "cli/interrupts.hpp"

namespace shoal::cli {
namespace {

bool await_writable(int fd, int timeout_ms) {
  pollfd request{.fd = fd, .events = POLLOUT};
  return ::poll(&request, 1, timeout_ms) > 0;
}

/// After a write that failed. Another program may have left the descriptor non-blocking.
bool may_write_again(int fd) {
  if (errno != EAGAIN) return errno == EINTR;
  await_writable(fd, -1);
  return true;
}

void drop_written(std::span<iovec>& unwritten, std::size_t bytes) {
  while (bytes > 0) {
    iovec& first = unwritten.front();
    const auto part = std::min(bytes, first.iov_len);
    first = {static_cast<char*>(first.iov_base) + part, first.iov_len - part};
    bytes -= part;
    if (first.iov_len == 0) unwritten = unwritten.subspan(1);
  }
}

}  // namespace

void print(std::span<const std::string_view> pieces) {
  std::vector<iovec> vectors;
  for (const auto piece : pieces) {
    if (!piece.empty()) vectors.push_back({const_cast<char*>(piece.data()), piece.size()});
  }
  for (std::span unwritten(vectors); !unwritten.empty();) {
    const auto count = static_cast<int>(std::min<std::size_t>(unwritten.size(), IOV_MAX));
    if (const auto written = ::writev(STDOUT_FILENO, unwritten.data(), count); written >= 0) {
      drop_written(unwritten, written);
    } else if (errno == EPIPE) {
      throw OutputClosed();
    } else if (!may_write_again(STDOUT_FILENO)) {
      throw_system_error("cannot write to standard output");
    }
  }
}

void print(std::string_view text) { print({&text, 1}); }

std::string on_one_line(std::string_view text) {
  auto line = printable(text);
  std::ranges::replace_if(line, [](char c) { return c == '\n' || c == '\t'; }, ' ');
  return line;
}

void print_message(std::string_view text) {
  while (!text.empty()) {
    if (interrupted() && !await_writable(STDERR_FILENO, 0)) return;
    // A pipe that is writable has room for this much.
    const auto size = interrupted() ? std::min<std::size_t>(text.size(), PIPE_BUF) : text.size();
    if (const auto written = ::write(STDERR_FILENO, text.data(), size); written >= 0) {
      text.remove_prefix(written);
    } else if (!may_write_again(STDERR_FILENO)) {
      return;
    }
  }
}

}  // namespace shoal::cli
