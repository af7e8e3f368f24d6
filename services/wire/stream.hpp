#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "base/system.hpp"

namespace shoal::wire {

enum class Progress {
  done,         ///< Bytes moved, or the handshake is complete.
  wants_read,   ///< Call again when the descriptor is readable.
  wants_write,  ///< Call again when the descriptor is writable.
  closed,       ///< The stream is of no further use; `error` says why.
};

/// `bytes` is 0 unless `progress` is `done`.
struct Transfer {
  Progress progress = Progress::done;
  std::size_t bytes = 0;
};

/// Bytes in both directions over a socket, blocking or not. It never raises SIGPIPE. One thread at a time
/// may use it.
class Stream {
 public:
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  virtual ~Stream() = default;

  /// Reads at least one byte into `into`, which must not be empty.
  virtual Transfer read(std::span<char> into) = 0;

  /// Writes a prefix of the pieces, as if they were joined. Bytes that count as written are with the kernel,
  /// so there is nothing to flush. The next call must start with all that was offered and not written,
  /// though it may have moved in memory.
  virtual Transfer write(std::span<const std::string_view> pieces) = 0;

  /// Whether `read` may have more to give although the descriptor is not readable. It is false after a
  /// `read` that returned `wants_read`.
  [[nodiscard]] virtual bool has_pending_input() const = 0;

  [[nodiscard]] int fd() const { return socket_.get(); }

  /// Ends the stream, and leaves its socket open for another.
  Fd take_socket() { return std::move(socket_); }

  /// Why the stream closed, such as "the peer closed the connection".
  [[nodiscard]] const std::string& error() const { return error_; }

 protected:
  explicit Stream(Fd socket) : socket_(std::move(socket)) {}

  /// One system call each.
  Transfer receive(std::span<char> into);
  Transfer send(std::span<const std::string_view> pieces);

  /// Keeps the first reason given.
  Transfer close_with(std::string reason);

 private:
  Fd socket_;
  std::string error_;
};

/// A stream in the clear, for Unix sockets.
class PlainStream final : public Stream {
 public:
  explicit PlainStream(Fd socket) : Stream(std::move(socket)) {}

  Transfer read(std::span<char> into) override { return receive(into); }
  Transfer write(std::span<const std::string_view> pieces) override { return send(pieces); }
  [[nodiscard]] bool has_pending_input() const override { return false; }
};

}  // namespace shoal::wire
