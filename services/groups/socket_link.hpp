#pragma once

#include <array>
#include <memory>

#include "base/units.hpp"
#include "groups/link.hpp"
#include "groups/page_pipe.hpp"
#include "wire/stream.hpp"

namespace shoal::groups {

/// A link to a rank on another worker. Payloads go between the socket and the user's memory directly, unless
/// they are small or strided.
class SocketLink final : public Link {
 public:
  /// Only a stream in the clear has a `pipe`.
  SocketLink(std::unique_ptr<wire::Stream> stream, std::shared_ptr<PagePipe> pipe)
      : stream_(std::move(stream)), pipe_(std::move(pipe)) {}

  bool flush() override;
  bool receive(Listener& listener) override;
  [[nodiscard]] bool would_lend_pages(const Region& payload) const override;
  [[nodiscard]] int socket() const override { return stream_->fd(); }
  void close() override {
    stream_.reset();
    pipe_.reset();
  }

 private:
  using Staging = std::array<char, 128 * kib>;

  /// The next bytes of the first payload in the queue.
  std::string_view unsent_payload(const Region& payload, std::uint64_t offset);
  /// Both return 0 if nothing can move now.
  std::size_t write(const Outgoing& frame);
  std::size_t read(std::span<char> into);
  void take_staged(Listener& listener, std::span<const char> bytes);

  std::unique_ptr<wire::Stream> stream_;
  std::shared_ptr<PagePipe> pipe_;

  std::unique_ptr<Staging> in_ = std::make_unique_for_overwrite<Staging>();
  std::size_t header_bytes_ = 0;  ///< The part of a header that lies at the start of `in_`.

  std::unique_ptr<Staging> out_ = std::make_unique_for_overwrite<Staging>();
  std::uint64_t sent_bytes_ = 0;    ///< Of the first frame in the queue, with its header.
  std::uint64_t packed_bytes_ = 0;  ///< How much of its payload has passed through `out_`.
};

}  // namespace shoal::groups
