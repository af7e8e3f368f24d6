#pragma once

#include <array>

#include "wire/stream.hpp"

namespace shoal::wire {

/// A stream in the clear for small frames, as on an executor's Unix socket. It reads ahead, so that those
/// that were sent together take one system call.
class LocalStream final : public Stream {
 public:
  explicit LocalStream(Fd socket) : Stream(std::move(socket)) {}

  Transfer read(std::span<char> into) override {
    if (ahead_.empty()) {
      if (into.size() >= buffer_.size()) return receive(into);
      const auto received = receive(buffer_);
      if (received.progress != Progress::done) return received;
      ahead_ = {buffer_.data(), received.bytes};
    }
    const auto count = ahead_.copy(into.data(), into.size());
    ahead_.remove_prefix(count);
    return {Progress::done, count};
  }
  Transfer write(std::span<const std::string_view> pieces) override { return send(pieces); }
  [[nodiscard]] bool has_pending_input() const override { return !ahead_.empty(); }

 private:
  std::array<char, 8192> buffer_{};
  std::string_view ahead_;
};

}  // namespace shoal::wire
