#include "wire/framing.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>

#include "support/errors.hpp"

namespace shoal::wire {
namespace {

using blocks::Frame;

/// Gives back what it is given. It moves a random number of bytes a call, and often none.
class Trickle final : public Stream {
 public:
  explicit Trickle(std::size_t most_bytes, unsigned seed = 0)
      : Stream(Fd()), most_bytes_(most_bytes), random_(seed) {}

  Transfer read(std::span<char> into) override {
    if (bytes.empty() && ended) return close_with("the peer closed the connection");
    const auto count = bytes.copy(into.data(), std::min(into.size(), allowance()));
    bytes.erase(0, count);
    return {count == 0 ? Progress::wants_read : Progress::done, count};
  }

  Transfer write(std::span<const std::string_view> pieces) override {
    const auto allowed = allowance();
    std::size_t count = 0;
    for (const auto piece : pieces) {
      const auto part = piece.substr(0, allowed - count);
      bytes += part;
      count += part.size();
    }
    return {count == 0 ? Progress::wants_write : Progress::done, count};
  }

  [[nodiscard]] bool has_pending_input() const override { return false; }

  std::string bytes;
  bool ended = false;

 private:
  std::size_t allowance() { return random_() % 3 == 0 ? 0 : 1 + random_() % most_bytes_; }

  std::size_t most_bytes_;
  std::mt19937 random_;
};

Frame numbered_frame(const blocks::Arenas& arenas, std::uint64_t number, blocks::Attachment attachment = {}) {
  return Frame::encode(
      arenas, 0, [&](msg::Message::Builder out) { out.setSubmitted(number); }, std::move(attachment));
}

std::string attachment_of(const Frame& frame) {
  std::string all;
  for (const auto piece : frame.attachment().pieces) all += piece;
  return all;
}

/// Reads all that the peer sent before it closed.
std::vector<Frame> frames_in(std::string_view bytes, FrameReader reader = FrameReader({})) {
  Trickle stream(64);
  stream.bytes = bytes;
  stream.ended = true;
  std::vector<Frame> frames;
  for (auto progress = Progress::done; progress != Progress::closed;) {
    Frame frame;
    progress = reader.read(stream, frame);
    if (progress == Progress::done) frames.push_back(frame);
  }
  return frames;
}

std::string on_the_link(std::string_view attachment) {
  return std::string(numbered_frame({}, 1, {{attachment}}).bytes()).append(attachment);
}

TEST_CASE("frames and their attachments arrive whole and in order, however the stream cuts them") {
  const std::string_view text = "the quick brown fox jumps over the lazy dog";
  for (const std::size_t most_bytes : {1, 13, 100'000}) {
    std::mt19937 random(most_bytes);
    const blocks::Arenas arenas;
    FrameWriter writer;
    std::vector<std::string> attachments;
    std::size_t sent_bytes = 0;
    for (std::uint64_t number = 0; number < 40; ++number) {
      // Some pieces are empty, and one frame has more than one write can gather.
      std::vector<std::string_view> pieces(number == 7 ? 600 : random() % 3);
      for (auto& piece : pieces) piece = text.substr(random() % (text.size() + 1)).substr(0, random() % 9);
      const auto frame = numbered_frame(arenas, number, {pieces});
      attachments.push_back(attachment_of(frame));
      sent_bytes += frame.bytes().size() + attachments.back().size();
      writer.push(frame);
    }
    CHECK(writer.backlog_bytes() == sent_bytes);

    Trickle stream(most_bytes);
    FrameReader reader(arenas);
    for (std::uint64_t number = 0; number < attachments.size();) {
      writer.flush(stream);
      Frame frame;
      if (reader.read(stream, frame) != Progress::done) continue;
      REQUIRE(frame->getSubmitted() == number);
      REQUIRE(attachment_of(frame) == attachments[number++]);
    }
    CHECK(writer.backlog_bytes() == 0);
    CHECK(arenas.counters().encoded[msg::Message::SUBMITTED] == attachments.size());
  }
}

TEST_CASE("a writer holds an attachment's memory until it is sent, and no longer") {
  auto owner = std::make_shared<std::string>("bulk");
  const std::weak_ptr watched = owner;
  FrameWriter writer;
  writer.push(numbered_frame({}, 1, {{*owner}, owner}));
  owner.reset();
  Trickle stream(3);
  while (writer.flush(stream) != Progress::done) REQUIRE_FALSE(watched.expired());
  CHECK(stream.bytes.ends_with("bulk"));
  CHECK(watched.expired());
}

TEST_CASE("an attachment lands where the placer says") {
  const auto place = std::make_shared<std::string>("------");
  FrameReader reader({});
  reader.place_with([&](const Frame&, std::size_t bytes) { return Landing{{place->data(), bytes}, place}; });
  const auto frames = frames_in(on_the_link("bulk"), std::move(reader));
  CHECK(*place == "bulk--");
  CHECK((frames.at(0).attachment().pieces.at(0).data() == place->data()));
}

TEST_CASE("a frame that the stream ends inside is never delivered") {
  const auto bytes = on_the_link("bulk");
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    CHECK(frames_in(bytes + bytes.substr(0, size)).size() == 1);
  }
}

TEST_CASE("a frame over the limit is refused before any memory is taken for it") {
  const blocks::Arenas arenas;
  const auto refusal = [&](std::string_view bytes, std::size_t limit_bytes) {
    return test::error_of([&] { frames_in(bytes, FrameReader(arenas, limit_bytes)); });
  };
  const auto bytes = on_the_link(std::string(100, 'x'));
  CHECK(test::contains(refusal(bytes, 99), "over the limit of 99 B"));
  CHECK(test::contains(refusal("GET / HTTP/1.1\r\n", max_frame_bytes), "over the limit"));
  CHECK(arenas.counters().allocated == 0);
  CHECK(refusal(bytes, 100) == "no error");
}

TEST_CASE("a malformed frame is refused") {
  auto bytes = on_the_link("");
  std::fill(bytes.begin() + sizeof(blocks::FrameSizes), bytes.end(), '\x7c');
  for (const auto& malformed : {bytes, std::string(sizeof(blocks::FrameSizes), '\0')}) {
    CHECK(test::error_of([&] { frames_in(malformed); }).starts_with("a message is malformed"));
  }
}

}  // namespace
}  // namespace shoal::wire
