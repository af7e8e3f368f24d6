#include "groups/page_pipe.hpp"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

#include "base/units.hpp"

namespace shoal::groups {
namespace {

constexpr int pipe_bytes = mib;

/// Returns the count, or the negative error. `splice` has no flag against SIGPIPE.
ssize_t splice_with_no_signal(int pipe, int socket, std::size_t bytes) {
  sigset_t broken_pipe;
  sigset_t before;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  ::pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
  const auto count = TEMP_FAILURE_RETRY(::splice(pipe, nullptr, socket, nullptr, bytes, SPLICE_F_NONBLOCK));
  const auto result = count < 0 ? -errno : count;
  const timespec no_time{};
  if (result != -EAGAIN) ::sigtimedwait(&broken_pipe, nullptr, &no_time);
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return result;
}

}  // namespace

bool PagePipe::open() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return false;
  out_.reset(ends[0]);
  in_.reset(ends[1]);
  return ::fcntl(in_.get(), F_SETPIPE_SZ, pipe_bytes) >= 0;
}

bool PagePipe::fill(std::string_view bytes) {
  const iovec pages{const_cast<char*>(bytes.data()), bytes.size()};
  held_bytes_ = std::max<ssize_t>(::vmsplice(in_.get(), &pages, 1, SPLICE_F_NONBLOCK), 0);
  return held_bytes_ != 0;
}

std::optional<std::size_t> PagePipe::write(int socket, std::string_view bytes) {
  if (!refused_ && !in_) refused_ = !open();
  if (refused_ || (held_bytes_ != 0 ? socket != socket_ : !fill(bytes))) return std::nullopt;
  socket_ = socket;
  const auto count = splice_with_no_signal(out_.get(), socket, held_bytes_);
  if (count == -EAGAIN) return 0;
  refused_ = count <= 0;
  if (refused_) return std::nullopt;
  held_bytes_ -= count;
  return count;
}

}  // namespace shoal::groups
