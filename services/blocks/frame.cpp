#include "blocks/frame.hpp"

#include <capnp/message.h>

#include <bit>
#include <cstring>
#include <list>

#include "base/error.hpp"
#include "base/units.hpp"
#include "blocks/message_check.hpp"

namespace shoal::blocks {
namespace {

static_assert(std::endian::native == std::endian::little, "FrameSizes is sent as it lies in memory");

/// Room for a message's fixed fields and short texts.
constexpr std::size_t base_message_bytes = 384;

kj::ArrayPtr<capnp::word> words_after_sizes(const Arenas::Buffer& buffer, std::size_t bytes) {
  return {reinterpret_cast<capnp::word*>(buffer.bytes().data() + sizeof(FrameSizes)),
          bytes / sizeof(capnp::word)};
}

/// Builds in one arena. What does not fit goes to the heap, only so that the right size can be learnt.
class ArenaBuilder final : public capnp::MessageBuilder {
 public:
  explicit ArenaBuilder(kj::ArrayPtr<capnp::word> arena) : arena_(arena) {}

  kj::ArrayPtr<capnp::word> allocateSegment(unsigned min_words) override {
    if (arena_ != nullptr) {
      std::memset(arena_.asBytes().begin(), 0, arena_.asBytes().size());
      return std::exchange(arena_, nullptr);
    }
    auto& words = overflow_.emplace_back(std::max<std::size_t>(min_words, 8 * kib));
    return {reinterpret_cast<capnp::word*>(words.data()), words.size()};
  }

  [[nodiscard]] bool overflowed() const { return !overflow_.empty(); }

 private:
  kj::ArrayPtr<capnp::word> arena_;
  std::list<std::vector<std::uint64_t>> overflow_;
};

}  // namespace

struct Frame::Body {
  explicit Body(Arenas::Buffer arena)
      : buffer(std::move(arena)),
        sizes(*reinterpret_cast<const FrameSizes*>(buffer.bytes().data())),
        segment(words_after_sizes(buffer, sizes.message_bytes)),
        // Every getter is charged against the limit, so `open` applies it once instead.
        reader({&segment, 1}, {.traversalLimitInWords = kj::maxValue}),
        root(reader.getRoot<msg::Message>()) {}

  Arenas::Buffer buffer;
  FrameSizes sizes;
  kj::ArrayPtr<const capnp::word> segment;
  capnp::SegmentArrayMessageReader reader;
  msg::Message::Reader root;
  Attachment attachment;
};

Frame Frame::encode(const Arenas& arenas, std::size_t extra_bytes, Fill fill, Attachment attachment) {
  const auto capacity = round_up(base_message_bytes + extra_bytes, sizeof(capnp::word));
  auto buffer = arenas.take(sizeof(FrameSizes) + capacity);
  ArenaBuilder builder(words_after_sizes(buffer, capacity));
  auto root = builder.initRoot<msg::Message>();
  fill(root);
  arenas.count_encoded(root.which());
  const auto message_bytes = builder.sizeInWords() * sizeof(capnp::word);
  if (builder.overflowed()) return encode(arenas, message_bytes, fill, std::move(attachment));

  FrameSizes sizes{.message_bytes = static_cast<std::uint32_t>(message_bytes)};
  for (const auto piece : attachment.pieces) sizes.attachment_bytes += piece.size();
  std::memcpy(buffer.bytes().data(), &sizes, sizeof sizes);
  Frame frame;
  frame.body_ = std::make_shared<Body>(std::move(buffer));
  frame.attach(std::move(attachment));
  return frame;
}

Frame Frame::open(Arenas::Buffer buffer) {
  try {
    Frame frame;
    frame.body_ = std::make_shared<Body>(std::move(buffer));
    check_message(frame.body_->segment);
    return frame;
  } catch (const kj::Exception& problem) {
    fail(Fault::failed, "a message is malformed: {}", problem.getDescription().cStr());
  }
}

Frame Frame::copy_of(const Arenas& arenas, std::string_view bytes) {
  FrameSizes sizes;
  bytes.copy(reinterpret_cast<char*>(&sizes), sizeof sizes);
  if (bytes.size() != sizeof sizes + sizes.message_bytes) fail(Fault::failed, "a message has the wrong size");
  auto buffer = arenas.take(bytes.size());
  bytes.copy(buffer.bytes().data(), bytes.size());
  return open(std::move(buffer));
}

void Frame::attach(Attachment attachment) { body_->attachment = std::move(attachment); }

const msg::Message::Reader* Frame::operator->() const { return &body_->root; }

std::string_view Frame::bytes() const {
  return {body_->buffer.bytes().data(), sizeof(FrameSizes) + body_->sizes.message_bytes};
}

const Attachment& Frame::attachment() const { return body_->attachment; }

void encode_failure(const Error& error, msg::Failure::Builder out) {
  out.setFault(static_cast<std::uint8_t>(error.fault()));
  out.setMessage(error.what());
}

Error decode_failure(msg::Failure::Reader failure) {
  const auto fault = static_cast<Fault>(failure.getFault());
  return {fault == Fault::invalid || fault == Fault::unreachable ? fault : Fault::failed,
          failure.getMessage()};
}

Frame failure_frame(const Arenas& arenas, const Error& error) {
  return Frame::encode(arenas, std::strlen(error.what()),
                       [&](msg::Message::Builder out) { encode_failure(error, out.initFailure()); });
}

}  // namespace shoal::blocks
