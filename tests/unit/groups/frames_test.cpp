// What a rank does with frames that no sound peer sends.
#include <deque>

#include "gangs.hpp"
#include "groups/peer.hpp"
#include "groups/shared_link.hpp"

namespace shoal::test {
namespace {

using groups::Header;

/// Plays headers to its listener, and takes their payloads for read.
class ScriptedLink final : public groups::Link {
 public:
  explicit ScriptedLink(std::deque<Header> headers) : headers_(std::move(headers)) {}

  bool flush() override {
    while (sending()) finish_sending();
    return false;
  }
  bool receive(Listener& listener) override {
    if (headers_.empty()) return false;
    take_header(listener, headers_.front());
    headers_.pop_front();
    if (incoming_) count_payload(listener, incoming_->bytes);
    return true;
  }
  [[nodiscard]] int socket() const override { return -1; }
  void close() override {}

 private:
  std::deque<Header> headers_;
};

std::string error_on_hearing(std::deque<Header> headers) {
  groups::Mailroom room(0, 2, std::make_shared<groups::Pool>(0, 1, mib));
  groups::Peer peer(room, 1, {.link = std::make_unique<ScriptedLink>(std::move(headers))});
  std::array<char, 8> into{};
  groups::Transfer receive(groups::Transfer::Role::receive, 1, groups::Region::of(into.data(), into.size()));
  peer.receive(receive);
  return error_of([&] {
    while (peer.poll()) continue;
  });
}

TEST_CASE("a frame that breaks the protocol ends the gang before it can reach any memory") {
  using enum Header::Kind;
  const auto refused = [](const Header& header, std::string_view what, std::size_t times = 1) {
    const auto message = error_on_hearing(std::deque(times, header));
    INFO(message);
    CHECK(contains(message, fmt::format("rank 0 got {}", what)));
    CHECK(contains(message, "from rank 1"));
  };
  refused({.kind = tiny, .tag = 1, .bytes = 17}, "a message that is too long");
  refused({.kind = eager, .tag = 1, .bytes = ~0UL}, "a message that is too long");
  refused({.kind = failure, .bytes = 1UL << 40}, "a message that is too long");
  refused({.kind = eager, .tag = 1, .bytes = 100 * kib}, "more messages than it had granted room for", 11);
  refused({.kind = offer, .source = Header::Source::pool, .bytes = 8}, "a buffer that lies outside the pool");
  refused({.kind = data, .bytes = 8}, "data that it had not asked for");
  refused({.kind = report}, "a report that it had not asked for");
  refused({.kind = pull}, "an answer to a message that it had not sent");
  refused({.kind = holding}, "an answer to a message that it had not sent");
  refused({.kind = taken}, "an answer to a message that it had not sent");
  refused({.kind = static_cast<Header::Kind>(200)}, "a message of no known kind");
}

TEST_CASE("a ring that was overwritten is not read past the message's end") {
  const auto pool = std::make_shared<groups::Pool>(0, 1, mib);
  const groups::SharedLink::End end{pool->memory(), 0};
  groups::Mailroom room(0, 1, pool);
  groups::Peer peer(room, 0, {.link = std::make_unique<groups::SharedLink>(end, end, Fd())});
  const std::array<char, 100> bytes{};
  groups::Outgoing frame{{.kind = Header::Kind::eager, .bytes = 100}, groups::Region::of(bytes.data(), 100)};
  peer.link().send(frame);
  pool->memory().ring_from(0).slots[0].piece_bytes = 101;
  CHECK(error_of([&] { peer.poll(); }) == "rank 0 is lost: its messages were overwritten");
}

}  // namespace
}  // namespace shoal::test
