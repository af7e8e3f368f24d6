#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <tuple>
#include <utility>

#include "base/units.hpp"
#include "groups/caches.hpp"
#include "groups/index.hpp"
#include "groups/list.hpp"
#include "shoal/calls.hpp"

/// What ranks say to each other. Headers are plain structs, since a small message must fit one cache line.
namespace shoal::groups {

/// The bytes of a message in memory: side by side, or those that a layout shows from number `first` on.
struct Region {
  char* base = nullptr;
  std::uint64_t bytes = 0;
  const Layout* layout = nullptr;
  std::uint64_t first = 0;
  /// It is part of an array that no cache holds, so fetching its lines to overwrite them would be in vain.
  bool uncached = false;

  /// A region that is only sent is never written.
  static Region of(const void* data, std::uint64_t bytes, const Layout* layout = nullptr) {
    return {static_cast<char*>(const_cast<void*>(data)), bytes, layout};
  }
  template <class Void>
  static Region of(const Memory<Void>& memory) {
    auto region = of(memory.data, memory.bytes, memory.layout);
    region.uncached = memory.bytes >= cache_bytes;
    return region;
  }

  [[nodiscard]] Region part(std::uint64_t offset, std::uint64_t count) const {
    return layout != nullptr ? Region{base, count, layout, first + offset}
                             : Region{.base = base + offset, .bytes = count, .uncached = uncached};
  }

  void read(std::uint64_t offset, std::span<char> into) const {
    if (into.empty()) return;
    if (layout != nullptr)
      return layout->gather(base + layout->offset_of(first + offset), first + offset, into);
    std::memcpy(into.data(), base + offset, into.size());
  }

  void write(std::uint64_t offset, std::span<const char> from) const {
    if (from.empty()) return;
    if (layout != nullptr)
      return layout->scatter(from, first + offset, base + layout->offset_of(first + offset));
    if (uncached) return copy_past_caches(from, base + offset);
    std::memcpy(base + offset, from.data(), from.size());
  }
};

/// What the ranks of a collective call must agree on. Each of its messages carries it.
struct Signature {
  GroupCall::Kind kind = GroupCall::Kind::send;
  std::uint8_t reduction = 0;
  std::uint8_t borrowing = 0;        ///< No `bool`, since any byte may arrive.
  std::uint8_t element_bytes = 0;    ///< Of a reduction, modulo 256.
  std::uint32_t root_or_counts = 0;  ///< The root, or else a hash of the counts that all ranks know.
  std::uint64_t bytes : 48 = 0;      ///< 0 where only pairs of ranks know a size.
  /// Which of its group's declared collectives it is, from 1 and starting over, or 0 if it is none.
  std::uint64_t declaration : 16 = 0;

  [[nodiscard]] bool collective() const { return kind > GroupCall::Kind::receive; }
  bool operator==(const Signature&) const = default;
};

inline constexpr std::size_t max_reason_bytes = 2 * kib;

struct Header {
  enum class Kind : std::uint8_t {
    tiny,      ///< A message that lies in `words`.
    eager,     ///< A message, whose bytes follow.
    offer,     ///< A message that waits at its sender. `words` are its token and its address.
    pull,      ///< Asks for the bytes of the offer with this token, and says if they are to skip the caches.
    data,      ///< They follow. These come in the order of the pulls.
    holding,   ///< The receiver reads the offer with this token in place, and will not pull it.
    taken,     ///< The receiver has read the offer with this token by itself.
    credit,    ///< Only returns credit.
    probe,     ///< The sender has long waited for the receiver in this collective call.
    passed,    ///< Answers a probe: that call is over here.
    inquiry,   ///< Asks for a report, once the receiver is blocked.
    report,    ///< The sender is blocked in this call, for the rank in `words`. Its tallies follow.
    farewell,  ///< The sender leaves in good order.
    failure,   ///< The gang is lost through the rank in `tag`. The reason follows.
  };
  /// Where an offered message can be read.
  enum class Source : std::uint8_t {
    nowhere,
    process,
    pages,  ///< Of `data`: the socket holds the sender's own memory, so the receiver must answer `taken`.
    pool,
    pool_or_ring,     ///< The sender stays in its call until it is answered, so a pull would not wait.
    pool_for_result,  ///< The receiver is to write its result over it.
  };

  Kind kind = Kind::tiny;
  Source source = Source::nowhere;
  std::uint16_t credit = 0;   ///< Room for eager messages that the sender has freed.
  std::uint32_t context = 0;  ///< Tells a rank's groups apart.
  Tag tag = 0;                ///< For a collective call, its number in the group.
  std::uint64_t bytes = 0;
  Signature signature;
  std::array<std::uint64_t, 2> words{};

  /// Messages match only on the same channel.
  [[nodiscard]] std::uint64_t channel() const { return channel_of(context, signature.collective()); }
  static std::uint64_t channel_of(std::uint64_t context, bool collective) {
    return 2 * context + (collective ? 1 : 0);
  }

  [[nodiscard]] bool can_move_a_call() const { return kind < Kind::credit; }
  [[nodiscard]] Rank awaited_rank() const { return static_cast<Rank>(words[0]); }
  [[nodiscard]] bool in_pool() const { return source >= Source::pool; }
  [[nodiscard]] bool lends_pages() const { return kind == Kind::data && source == Source::pages; }
  [[nodiscard]] std::uint64_t token() const { return words[0]; }
  [[nodiscard]] std::uint64_t address() const { return words[1]; }
  [[nodiscard]] bool wants_past_caches() const { return words[1] != 0; }
  [[nodiscard]] std::span<char> tiny_bytes() { return {reinterpret_cast<char*>(words.data()), bytes}; }
  [[nodiscard]] std::span<const char> tiny_bytes() const {
    return {reinterpret_cast<const char*>(words.data()), bytes};
  }
};

/// Queues a waiting call when one of its transfers has changed, so that the others cost nothing.
struct Alarm {
  void ring() {
    if (queue != nullptr) std::exchange(queue, nullptr)->push(*this);
  }

  List<Alarm>* queue = nullptr;  ///< Null unless the alarm is set.
  Alarm* next = nullptr;
};

/// A header and what follows it, on its way out.
struct Outgoing {
  void wake_call() const {
    if (alarm != nullptr) alarm->ring();
  }

  Header header;
  Region payload;
  bool queued = false;  ///< A link still needs it.
  bool past_caches = false;
  Alarm* alarm = nullptr;  ///< Of the call that it belongs to.
  Outgoing* next = nullptr;
};

/// One send or receive. It is set up once, and can be posted many times.
struct Transfer {
  enum class Role : std::uint8_t {
    send,
    send_for_result,  ///< Of a pool buffer, which the receiver overwrites before it gives it back.
    receive,
    borrow,      ///< Reads a pool buffer in place, and anything else into `region`.
    borrow_any,  ///< The same for a message of any size, with memory from the pool for a region.
  };
  enum class State : std::uint8_t {
    waiting,
    lent,  ///< A send whose receiver needs nothing more of this rank, but may still read it.
    held,  ///< A borrow that reads the sender's pool.
    done,
  };

  Transfer(Role its_role, Rank its_peer, const Region& its_region)
      : role(its_role), peer(its_peer), region(its_region) {}

  [[nodiscard]] bool sends() const { return role < Role::receive; }
  [[nodiscard]] bool takes_result() const {
    return state == State::held && frame.header.source == Header::Source::pool_for_result;
  }
  [[nodiscard]] bool ready() const { return state >= State::held && !frame.queued; }
  [[nodiscard]] bool needs_no_help() const { return state >= State::lent && !frame.queued; }

  [[nodiscard]] bool matches(const Header& message) const {
    const auto& own = frame.header;
    return own.channel() == message.channel() && (own.tag == message.tag || own.tag == any_tag);
  }

  [[nodiscard]] auto pattern() const { return std::tuple(frame.header.channel(), frame.header.tag, order); }
  [[nodiscard]] std::uint64_t token() const { return frame.header.token(); }

  Role role;
  State state = State::done;
  bool probed = false;
  bool attended = false;       ///< Its rank does nothing else meanwhile.
  bool rather_copied = false;  ///< A send that goes eagerly when ordinary memory would, even from the pool.
  Rank peer;                   ///< In the whole gang, as is the receipt's rank.
  Region region;
  /// A send's message, or a receive's pattern and then its answer to an offer.
  Outgoing frame;
  Receipt receipt;
  char* view = nullptr;  ///< Where a borrowed message lies.
  std::shared_ptr<char> landing;
  std::uint64_t element_bytes = 1;
  std::uint64_t order = 0;  ///< Among the rank's posted receives.
  Branches<Transfer> branches;
  Transfer* next = nullptr;
};

/// Receives that wait for their messages.
class Posted : public Index<Transfer, &Transfer::branches, &Transfer::pattern> {
 public:
  /// The first that was posted among those that match, or null.
  [[nodiscard]] Transfer* match(const Header& message) const {
    if (empty()) return nullptr;
    auto* exact = first_with(message.channel(), message.tag);
    return message.signature.collective() ? exact : earlier(exact, first_with(message.channel(), any_tag));
  }

  static Transfer* earlier(Transfer* one, Transfer* other) {
    return other == nullptr || (one != nullptr && one->order < other->order) ? one : other;
  }

 private:
  [[nodiscard]] Transfer* first_with(std::uint64_t channel, Tag tag) const {
    auto* first = first_from(std::tuple(channel, tag, std::uint64_t{0}));
    const bool found =
        first != nullptr && first->frame.header.channel() == channel && first->frame.header.tag == tag;
    return found ? first : nullptr;
  }
};

}  // namespace shoal::groups
