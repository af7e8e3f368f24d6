#include <poll.h>

#include <algorithm>
#include <list>

#include "base/error.hpp"
#include "groups/meeting.hpp"
#include "wire/sockets.hpp"
#include "wire/tls.hpp"

namespace shoal::groups {
namespace {

using wire::Progress;

/// Past this many calls from strangers or slow ranks beyond the gang's own, the oldest is dropped.
constexpr std::size_t max_spare_callers = 64;

/// One connection on its way to being a link. After the handshake, the caller says its rank and the other end
/// answers with one byte. If the link is to be in the clear, that byte is the first that is: neither end then
/// has read ahead past the end of TLS.
class Introduction {
 public:
  /// An incoming call.
  explicit Introduction(std::unique_ptr<wire::TlsStream> stream) : tls_(std::move(stream)) {}
  /// An outgoing one.
  Introduction(Rank callee, std::vector<wire::Endpoint> endpoints)
      : stage_(Stage::connecting), calling_(true), rank_(callee), endpoints_(std::move(endpoints)) {}

  [[nodiscard]] bool calling() const { return calling_; }
  [[nodiscard]] Rank rank() const { return rank_; }
  [[nodiscard]] std::string error() const { return stream() != nullptr ? stream()->error() : error_; }
  std::unique_ptr<wire::Stream> take_stream() { return plain_ ? std::move(plain_) : std::move(tls_); }

  [[nodiscard]] pollfd wanted_events() const {
    return {stream() != nullptr ? stream()->fd() : socket_.get(),
            static_cast<short>(wants_ == Progress::wants_write ? POLLOUT : POLLIN), 0};
  }

  Progress advance(const Invitation& invitation, const wire::TlsContext& context) {
    do {
      wants_ = take_step(invitation, context);
      if (wants_ == Progress::done) stage_ = static_cast<Stage>(static_cast<int>(stage_) + 1);
    } while (wants_ == Progress::done && stage_ != Stage::done);
    return wants_;
  }

 private:
  enum class Stage { connecting, handshake, name, answer, done };

  [[nodiscard]] wire::Stream* stream() const { return plain_ ? plain_.get() : tls_.get(); }

  Progress take_step(const Invitation& invitation, const wire::TlsContext& context) {
    if (stage_ == Stage::connecting) return connect(context);
    if (stage_ == Stage::handshake) return tls_->handshake();
    if (stage_ == Stage::name) {
      const std::string_view own(reinterpret_cast<const char*>(&invitation.rank), sizeof(Rank));
      // A record arrives whole or not at all.
      return (calling_ ? tls_->write(std::array{own})
                       : tls_->read({reinterpret_cast<char*>(&rank_), sizeof rank_}))
          .progress;
    }
    if (!invitation.encrypt && !plain_) plain_ = std::make_unique<wire::PlainStream>(tls_->take_socket());
    char answer = 0;
    return (calling_ ? stream()->read(one(answer))
                     : stream()->write(std::array{std::string_view(&answer, 1)}))
        .progress;
  }

  Progress connect(const wire::TlsContext& context) {
    if (socket_) {
      const auto error = wire::connect_error(socket_.get());
      if (!error) {
        tls_ = context.connect(std::move(socket_));
        return Progress::done;
      }
      error_ = error.message();
    }
    while (next_endpoint_ < endpoints_.size()) {
      try {
        socket_ = wire::start_connect(endpoints_[next_endpoint_++]);
        return Progress::wants_write;
      } catch (const Error& error) {
        error_ = error.what();
      }
    }
    return Progress::closed;
  }

  Stage stage_ = Stage::handshake;
  Progress wants_ = Progress::wants_read;
  bool calling_ = false;
  Rank rank_ = any_rank;
  std::vector<wire::Endpoint> endpoints_;
  std::size_t next_endpoint_ = 0;
  std::string error_;
  Fd socket_;
  std::unique_ptr<wire::TlsStream> tls_;
  std::unique_ptr<wire::Stream> plain_;
};

/// All of a rank's introductions, which go on at once.
class DistantMeeting {
 public:
  DistantMeeting(const Invitation& invitation, std::span<const Card> cards)
      : invitation_(invitation), cards_(cards), context_(invitation.secret), streams_(cards.size()) {}

  std::vector<std::unique_ptr<wire::Stream>> hold(int listener) {
    for (Rank rank = 0; rank < invitation_.rank; ++rank) {
      if (is_missing(rank) && advance(open_.emplace_back(rank, wire::resolve(cards_[rank].address))))
        open_.pop_back();
    }
    const auto deadline = std::chrono::steady_clock::now() + meeting_time;
    for (Rank rank = 0; rank < cards_.size(); ++rank) {
      while (is_missing(rank)) {
        if (std::chrono::steady_clock::now() > deadline) fail_to_reach(rank, "it does not answer");
        serve(listener);
      }
    }
    return std::move(streams_);
  }

 private:
  [[nodiscard]] bool is_missing(Rank rank) const {
    return rank < cards_.size() && cards_[rank].place != invitation_.place && !streams_[rank];
  }

  void serve(int listener) {
    std::vector<pollfd> events{{listener, POLLIN, 0}};
    for (const auto& introduction : open_) events.push_back(introduction.wanted_events());
    if (::poll(events.data(), events.size(), 1000) <= 0) return;
    auto event = events.begin();
    for (auto introduction = open_.begin(); introduction != open_.end();) {
      const bool over = (++event)->revents != 0 && advance(*introduction);
      introduction = over ? open_.erase(introduction) : std::next(introduction);
    }
    if (auto socket = events.front().revents != 0 ? wire::accept_from(listener) : Fd()) {
      open_.emplace_back(context_.accept(std::move(socket)));
      if (open_.size() > cards_.size() + max_spare_callers)
        open_.erase(std::ranges::find_if_not(open_, &Introduction::calling));
    }
  }

  /// Returns whether it is over. A caller that fails is a stranger, or will find out by itself.
  bool advance(Introduction& introduction) {
    const auto progress = introduction.advance(invitation_, context_);
    const auto rank = introduction.rank();
    if (progress == Progress::closed && introduction.calling()) fail_to_reach(rank, introduction.error());
    if (progress == Progress::done && is_missing(rank)) streams_[rank] = introduction.take_stream();
    return progress == Progress::done || progress == Progress::closed;
  }

  [[noreturn]] void fail_to_reach(Rank rank, const std::string& cause) const {
    throw RankLost(rank, fmt::format("rank {} cannot connect with rank {} at {}: {}", invitation_.rank, rank,
                                     to_string(cards_[rank].address), cause));
  }

  const Invitation& invitation_;
  std::span<const Card> cards_;
  wire::TlsContext context_;
  std::list<Introduction> open_;
  std::vector<std::unique_ptr<wire::Stream>> streams_;
};

}  // namespace

std::vector<std::unique_ptr<wire::Stream>> meet_distant(const Invitation& invitation,
                                                        std::span<const Card> cards, int listener) {
  return DistantMeeting(invitation, cards).hold(listener);
}

}  // namespace shoal::groups
