#include "actors/listener.hpp"

#include <unistd.h>

#include "base/log.hpp"
#include "wire/framing.hpp"
#include "wire/sockets.hpp"

namespace shoal::actors {
namespace {

constexpr std::size_t max_handshakes = 512;
constexpr Duration handshake_time = std::chrono::seconds(10);
constexpr Duration exhausted_pause = std::chrono::seconds(1);

}  // namespace

Listener::Listener(Runtime& runtime, Address<Message> self, Fd socket, wire::TlsContext tls,
                   std::function<void(Accepted)> deliver)
    : runtime_(runtime),
      self_(std::move(self)),
      socket_(std::make_shared<Fd>(std::move(socket))),
      tls_(std::move(tls)),
      deliver_(std::move(deliver)) {}

void Listener::on(Resume) {
  if (!watch_) watch_ = runtime_.watch(socket_->get(), socket_, [this] { accept(); });
  watch_->want(true, false);
}

void Listener::accept() {
  try {
    auto socket = wire::accept_from(socket_->get());
    if (!socket) return;
    // The oldest gives way, so that silent callers cannot keep real ones out.
    if (handshakes_.size() == max_handshakes) handshakes_.erase(handshakes_.begin());
    const int fd = socket.get();
    const auto id = ++last_id_;
    auto stream = std::make_shared<std::unique_ptr<wire::TlsStream>>(tls_.accept(std::move(socket)));
    handshakes_[id] = {stream, runtime_.watch(fd, stream, [this, id] { advance(id); }),
                       runtime_.now() + handshake_time};
    alarm_.set(handshakes_.begin()->second.deadline, self_, Expire{});
  } catch (const Error& error) {
    log::warning("{}", error.what());
    watch_->want(false, false);
    self_.send_at(runtime_.now() + exhausted_pause, Resume{});
  }
}

void Listener::advance(std::uint64_t id) {
  using wire::Progress;
  auto& handshake = handshakes_.at(id);
  const auto progress = (*handshake.stream)->handshake();
  if (progress == Progress::wants_read || progress == Progress::wants_write) {
    return handshake.watch->want(progress == Progress::wants_read, progress == Progress::wants_write);
  }
  const auto stream = handshake.stream;
  handshakes_.erase(id);
  if (progress == Progress::closed) return;
  // By then the loop has let go of the descriptor, and another watch can have it.
  runtime_.defer([this, stream] { admit(std::move(*stream)); });
}

void Listener::admit(std::unique_ptr<wire::TlsStream> stream) {
  if (quotas_.size() >= next_tidying_size_) {
    std::erase_if(quotas_, [](const auto& entry) { return entry.second.expired(); });
    next_tidying_size_ = 2 * quotas_.size() + 1;
  }
  auto peer = stream->peer();
  auto& known = quotas_[peer.serial];
  // Under a low limit on descriptors, one caller must still leave most of them to the others.
  const auto most = std::min<long>(Quota::max_links, ::sysconf(_SC_OPEN_MAX) / 2);
  if (known.use_count() >= most) {
    wire::FrameWriter writer;
    writer.push(blocks::failure_frame(
        runtime_.arenas,
        {Fault::unreachable,
         fmt::format("this access file has {} open connections, which is its limit", most)}));
    writer.flush(*stream);
    return;
  }
  const auto quota = known.expired() ? std::make_shared<Quota>() : known.lock();
  known = quota;
  deliver_({std::move(stream), std::move(peer), quota});
}

void Listener::on(Expire) {
  alarm_.rang(runtime_.now());
  std::erase_if(handshakes_,
                [time = runtime_.now()](const auto& entry) { return entry.second.deadline <= time; });
  if (!handshakes_.empty()) alarm_.set(handshakes_.begin()->second.deadline, self_, Expire{});
}

}  // namespace shoal::actors
