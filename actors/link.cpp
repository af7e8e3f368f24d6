#include "actors/link.hpp"

#include <sys/socket.h>

#include "base/log.hpp"
#include "wire/sockets.hpp"

namespace shoal::actors {
namespace {

using wire::Progress;

class SocketLink final : public Link, public std::enable_shared_from_this<SocketLink> {
 public:
  SocketLink(Runtime& runtime, std::shared_ptr<wire::Stream> stream, LinkOwner owner, LinkSettings settings)
      : runtime_(runtime),
        stream_(std::move(stream)),
        owner_(std::move(owner)),
        reader_(runtime.arenas, settings.limit_bytes),
        quota_(std::move(settings.quota)),
        metered_(settings.metered) {
    reader_.place_with(std::move(settings.placer));
    wire::set_blocking(stream_->fd(), false);
    watch_ = runtime.watch(stream_->fd(), stream_, [this] { serve(); });
  }

  ~SocketLink() override { charge(0); }

  void send(const Frame& frame) override {
    if (!watch_) return;
    const bool idle = writer_.backlog_bytes() == 0;
    writer_.push(frame);
    if (idle) runtime_.defer([self = shared_from_this()] { self->flush(); });
    if (!metered_) return;
    unanswered_ = std::max(unanswered_ - 1, 0);
    meter();
  }

  void close() override {
    if (!watch_) return;
    writer_.flush(*stream_);
    shut();
  }

  [[nodiscard]] std::size_t backlog_bytes() const override { return writer_.backlog_bytes(); }

  void when_drained(std::function<void()> action) override {
    on_drained_.push_back(std::move(action));
    if (writer_.backlog_bytes() == 0) flush();
  }

  void serve() {
    const auto keep = shared_from_this();
    if (writing_ != Progress::done) flush();
    if (watch_) read(Extent::arrived);
  }

 private:
  /// One read of the socket a turn keeps a busy peer from starving the others, and the loop tells if there is
  /// more.
  enum class Extent { arrived, all };

  void read(Extent extent) {
    try {
      do {
        Frame frame;
        reading_ = reader_.read(*stream_, frame);
        if (!frame) continue;
        if (metered_ && !frame->isPrinted()) ++unanswered_;  // That is itself an answer.
        owner_.on_received({shared_from_this(), std::move(frame)});
      } while (reading_ == Progress::done && (extent == Extent::all || stream_->has_pending_input()));
    } catch (const Error& error) {
      return fail(error.what());
    }
    if (reading_ == Progress::closed) return fail(stream_->error());
    await_socket();
    if (metered_) meter();
  }

  void await_socket() {
    watch_->want(true, reading_ == Progress::wants_write || writing_ == Progress::wants_write);
  }

  [[nodiscard]] std::size_t metered_bytes() const {
    return metered_ ? reader_.pending_bytes() + writer_.backlog_bytes() : 0;
  }

  void charge(std::size_t bytes) {
    if (quota_) quota_->bytes += bytes - std::exchange(charged_bytes_, bytes);
  }

  void meter() {
    const auto before = charged_bytes_;
    charge(metered_bytes());
    if (unanswered_ > Quota::max_unanswered)
      return refuse(
          fmt::format("a connection may have at most {} unanswered requests", Quota::max_unanswered));
    if (charged_bytes_ > before && quota_->bytes > Quota::max_bytes)
      refuse(fmt::format("the connections of one access file may hold at most {} in transit",
                         format_size(Quota::max_bytes)));
  }

  void refuse(const std::string& reason) {
    log::warning("a connection is closed: {}", reason);
    writer_.push(blocks::failure_frame(runtime_.arenas, {Fault::unreachable, reason}));
    writer_.flush(*stream_);
    fail(reason);
  }

  void flush() {
    if (!watch_) return;
    writing_ = writer_.flush(*stream_);
    if (writing_ == Progress::closed) {
      // What the peer said before it left still counts.
      read(Extent::all);
      return fail(stream_->error());
    }
    await_socket();
    charge(metered_bytes());
    if (writing_ != Progress::done) return;
    for (auto& action : std::exchange(on_drained_, {})) runtime_.defer(std::move(action));
  }

  void fail(const std::string& reason) {
    if (!watch_) return;
    owner_.on_closed({shared_from_this(), reason});
    shut();
  }

  void shut() {
    ::shutdown(stream_->fd(), SHUT_WR);
    watch_.reset();
    writer_ = {};
    charge(0);
    quota_.reset();
    on_drained_.clear();
  }

  Runtime& runtime_;
  std::shared_ptr<wire::Stream> stream_;
  LinkOwner owner_;
  wire::FrameReader reader_;
  wire::FrameWriter writer_;
  std::shared_ptr<Quota> quota_;
  bool metered_;
  std::size_t charged_bytes_ = 0;
  int unanswered_ = 0;
  Progress reading_ = Progress::done;
  Progress writing_ = Progress::done;
  std::vector<std::function<void()>> on_drained_;
  std::unique_ptr<Watch> watch_;  ///< Null once it has closed.
};

class DirectLink final : public Link {
 public:
  explicit DirectLink(LinkOwner peer) : peer_(std::move(peer)) {}

  void send(const Frame& frame) override {
    // A peer that has let go of its end hears no more, as with a socket.
    if (auto end = other_end.lock()) peer_.on_received({std::move(end), frame});
  }
  void close() override {}
  [[nodiscard]] std::size_t backlog_bytes() const override { return 0; }
  void when_drained(std::function<void()> action) override { action(); }

  std::weak_ptr<Link> other_end;

 private:
  LinkOwner peer_;
};

}  // namespace

LinkPtr make_socket_link(Runtime& runtime, std::unique_ptr<wire::Stream> stream, LinkOwner owner,
                         LinkSettings settings) {
  const bool pending = stream->has_pending_input();
  auto link = std::make_shared<SocketLink>(runtime, std::move(stream), std::move(owner), std::move(settings));
  if (pending) runtime.defer([link] { link->serve(); });
  return link;
}

std::pair<LinkPtr, LinkPtr> make_direct_link(LinkOwner first, LinkOwner second) {
  const auto firsts = std::make_shared<DirectLink>(std::move(second));
  const auto seconds = std::make_shared<DirectLink>(std::move(first));
  firsts->other_end = seconds;
  seconds->other_end = firsts;
  return {firsts, seconds};
}

}  // namespace shoal::actors
