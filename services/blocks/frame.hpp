#pragma once

#include <kj/function.h>
#include <schema/message.capnp.h>

#include <memory>
#include <string_view>
#include <vector>

#include "blocks/arena.hpp"
#include "blocks/fields.hpp"
#include "shoal/error.hpp"

namespace shoal::blocks {

/// What precedes the message on a link.
struct FrameSizes {
  std::uint32_t message_bytes = 0;
  std::uint32_t attachment_bytes = 0;
};

/// Bulk bytes that travel behind a message, from wherever they lie.
struct Attachment {
  std::vector<std::string_view> pieces;
  std::shared_ptr<const void> owner;
};

/// A counted reference to one immutable message, which lies in an arena as it lies on a link.
class Frame {
 public:
  using Fill = kj::FunctionParam<void(msg::Message::Builder)>;

  Frame() = default;

  /// Builds the message in place. `extra_bytes` is the size of its lists and text beyond a few hundred bytes.
  /// If that proves too little, `fill` is called a second time, which the arenas' counters show.
  static Frame encode(const Arenas& arenas, std::size_t extra_bytes, Fill fill, Attachment attachment = {});

  /// Opens a received message that follows its `FrameSizes` in `buffer`. Throws if it is malformed.
  static Frame open(Arenas::Buffer buffer);

  /// Opens a copy of what `bytes` once gave.
  static Frame copy_of(const Arenas& arenas, std::string_view bytes);

  /// Gives a received frame its attachment, before the frame is shared.
  void attach(Attachment attachment);

  explicit operator bool() const { return body_ != nullptr; }
  bool operator==(const Frame&) const = default;

  const msg::Message::Reader* operator->() const;

  /// The sizes and the message.
  [[nodiscard]] std::string_view bytes() const;
  [[nodiscard]] const Attachment& attachment() const;

 private:
  struct Body;
  std::shared_ptr<Body> body_;
};

/// The bytes that a struct or list takes when it is copied into a message.
template <class Reader>
std::size_t encoded_bytes(Reader reader) {
  return reader.totalSize().wordCount * sizeof(capnp::word);
}

void encode_failure(const Error& error, msg::Failure::Builder out);
Error decode_failure(msg::Failure::Reader failure);
Frame failure_frame(const Arenas& arenas, const Error& error);

}  // namespace shoal::blocks
