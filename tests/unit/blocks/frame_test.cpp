#include "blocks/frame.hpp"

#include <capnp/any.h>
#include <doctest/doctest.h>

#include <algorithm>

#include "base/units.hpp"
#include "blocks/block.hpp"
#include "support/errors.hpp"

namespace shoal::blocks {
namespace {

Frame log_frame(const Arenas& arenas, std::string_view text, std::size_t extra_bytes) {
  return Frame::encode(arenas, extra_bytes,
                       [&](msg::Message::Builder out) { out.initLog().setText(as_data(text)); });
}

std::string refusal_to_open(std::string_view message) {
  const FrameSizes sizes{.message_bytes = static_cast<std::uint32_t>(message.size())};
  const auto bytes = std::string(reinterpret_cast<const char*>(&sizes), sizeof sizes).append(message);
  return test::error_of([&] { Frame::copy_of(Arenas(), bytes); });
}

TEST_CASE("frames are each encoded once, in one recycled arena, and read where they lie") {
  const Arenas arenas;
  for (char letter = 'a'; letter <= 'z'; ++letter) {
    const std::string text(3000, letter);
    const auto frame = log_frame(arenas, text, text.size());
    const auto seen = view(frame->getLog().getText());
    CHECK((seen == text));
    CHECK((seen.begin() > frame.bytes().begin() && seen.end() <= frame.bytes().end()));
  }
  CHECK(arenas.counters().encoded[msg::Message::LOG] == 26);
  CHECK(arenas.counters().allocated == 1);
  CHECK(arenas.counters().recycled == 25);
}

TEST_CASE("nothing of an arena's last message shows in its next") {
  const Arenas arenas;
  const std::string fresh(log_frame(arenas, "a", 0).bytes());
  std::ranges::fill(arenas.take(1).bytes(), '\xff');
  CHECK((log_frame(arenas, "a", 0).bytes() == fresh));
  CHECK(arenas.counters().allocated == 1);
}

TEST_CASE("a message that outgrows its estimate is built once more, and the counter shows it") {
  const Arenas arenas;
  const std::string text(200'000, 'x');
  const auto copy = Frame::copy_of(arenas, log_frame(arenas, text, 0).bytes());
  CHECK((view(copy->getLog().getText()) == text));
  CHECK(arenas.counters().encoded[msg::Message::LOG] == 2);
}

TEST_CASE("an arena stays out of the stock while a copy of its frame lives") {
  const Arenas arenas;
  auto first = log_frame(arenas, "first", 0);
  const auto copy = first;
  first = log_frame(arenas, "second", 0);
  first = log_frame(arenas, "third", 0);
  CHECK(view(copy->getLog().getText()) == "first");
  CHECK(arenas.counters().recycled == 0);
}

TEST_CASE("the stock keeps a bounded number of bytes") {
  const Arenas arenas;
  for (int round = 0; round < 2; ++round) {
    std::vector<Arenas::Buffer> held(100);
    for (auto& buffer : held) buffer = arenas.take(256 * kib);
    CHECK(arenas.take(2 * mib + 1).bytes().size() > 2 * mib);
  }
  CHECK(arenas.counters().recycled == 4);
}

TEST_CASE("an error keeps its fault and message in a frame") {
  const auto frame = failure_frame(Arenas(), Error(Fault::invalid, "no such job"));
  CHECK(decode_failure(frame->getFailure()).fault() == Fault::invalid);
  CHECK(std::string(decode_failure(frame->getFailure()).what()) == "no such job");
}

TEST_CASE("a message that is cut anywhere is refused when it is opened") {
  const auto frame = log_frame(Arenas(), "some text to cut", 0);
  const auto message = frame.bytes().substr(sizeof(FrameSizes));
  CHECK(refusal_to_open(message) == "no error");
  for (std::size_t size = 0; size < message.size(); ++size) {
    CAPTURE(size);
    CHECK(refusal_to_open(message.substr(0, size)).starts_with("a message is malformed"));
  }
  for (const std::size_t size : {0, 3, 20}) {
    CHECK(test::error_of([&] { Frame::copy_of(Arenas(), frame.bytes().substr(0, size)); }) ==
          "a message has the wrong size");
  }
}

TEST_CASE("a message that points at itself is refused") {
  // A struct of one pointer, at an offset of -1 words.
  CHECK(refusal_to_open({"\xfc\xff\xff\xff\0\0\x01\0", 8}).starts_with("a message is malformed"));
}

TEST_CASE("a few bytes that claim a huge list of empty elements are refused") {
  const Frame frame = Frame::encode(Arenas(), 0, [](msg::Message::Builder out) {
    out.initNodes(0);
    capnp::AnyStruct::Builder(msg::Message::Builder{out})
        .getPointerSection()[0]
        .initAsAnyList(capnp::ElementSize::VOID, 1U << 20);
  });
  CHECK(frame.bytes().size() < 64);
  CHECK(refusal_to_open(frame.bytes().substr(sizeof(FrameSizes))).starts_with("a message is malformed"));
}

TEST_CASE("a pointer of the wrong type is refused, however deep in lists, groups and unions it lies") {
  const auto refusal = [](auto fill) {
    return refusal_to_open(Frame::encode(Arenas(), 0, fill).bytes().substr(sizeof(FrameSizes)));
  };
  const auto pointers = [](auto builder) {
    return capnp::AnyStruct::Builder(std::move(builder)).getPointerSection();
  };
  const auto report = [](msg::Message::Builder out) { return out.initReport(); };
  const auto source = [](msg::Message::Builder out) { return out.initStage().initSources(3)[2]; };
  const auto step = [](msg::Message::Builder out) {
    return out.initStage().initWork().initChain().initSteps(2)[1].initCall();
  };
  const auto spoil_each = [&](auto make) {
    CHECK(refusal([&](msg::Message::Builder out) { make(out); }) == "no error");
    for (unsigned index = 0, count = 1; index < count; ++index) {
      CAPTURE(index);
      // No field is a list of bits.
      const auto spoil = [&](msg::Message::Builder out) {
        auto section = pointers(make(out));
        count = section.size();
        section[index].initAsAnyList(capnp::ElementSize::BIT, 64);
      };
      CHECK(refusal(spoil).starts_with("a message is malformed"));
    }
  };
  spoil_each(report);
  spoil_each(source);
  spoil_each(step);
}

TEST_CASE("a block is built around its payload, and refused if it is cut") {
  std::vector<std::uint64_t> words(32, ~std::uint64_t{0});
  char* const block = reinterpret_cast<char*>(words.data());
  const std::string_view payload = "one\ntwo\nthr";
  payload.copy(block + header_bytes, payload.size());
  const auto size = seal_block(block, payload.size(), {{JobId{1}, 2}, LeaseId{3}, 4, 5, 6, true});

  std::string_view rest(block, size);
  const auto [name, seen] = take_block(rest);
  CHECK(rest.empty());
  CHECK(seen == payload);
  CHECK(seen.data() - block == header_bytes);
  CHECK((name.stage == StageId{JobId{1}, 2} && name.lease == LeaseId{3} && name.task == 4));
  CHECK((name.attempt == 5 && name.partition == 6 && name.raw));
  for (std::size_t cut = 1; cut < size; ++cut) {
    rest = {block, cut};
    CHECK(test::error_of([&] { take_block(rest); }).starts_with("a block is malformed"));
  }
}

}  // namespace
}  // namespace shoal::blocks
