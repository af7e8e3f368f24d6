#include "actors/joiner.hpp"

#include <sys/socket.h>

#include "base/log.hpp"
#include "wire/channel.hpp"
#include "wire/dial.hpp"
#include "wire/sockets.hpp"

namespace shoal::actors {
namespace {

constexpr auto scheduler_dial_time = std::chrono::seconds(5);
constexpr Duration redial_pause = std::chrono::milliseconds(250);

/// Exchanges the shared access file for a certificate of the worker's own, whose key never leaves this
/// process.
wire::TlsContext enrol(const wire::TlsContext& enrolment, const wire::Access& access, const std::string& name,
                       const blocks::Arenas& arenas) {
  auto keys = wire::make_key_pair();
  wire::Channel channel(wire::dial(enrolment, access.address, wire::Role::scheduler, scheduler_dial_time),
                        arenas);
  const timeval patience{.tv_sec = scheduler_dial_time.count()};
  ::setsockopt(channel.stream().fd(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  channel.send(Frame::encode(arenas, name.size() + keys.public_key.size(), [&](msg::Message::Builder out) {
    auto request = out.initEnrol();
    request.setName(name);
    request.setPublicKey(keys.public_key);
  }));
  const auto answer = channel.receive();
  if (answer->isFailure()) throw blocks::decode_failure(answer->getFailure());
  return wire::TlsContext(
      {access.credentials.authority, answer->getCertificate(), std::move(keys.private_key)});
}

}  // namespace

Joiner::Joiner(Runtime& runtime, Address<Message> self, Setup setup)
    : runtime_(runtime),
      self_(std::move(self)),
      setup_(std::move(setup)),
      enrolment_(setup_.access.credentials) {}

void Joiner::on(Start start) {
  worker_ = std::move(start.worker);
  on(Dial{});
}

void Joiner::on(Dial) {
  // Of this actor, the other thread reads only what never changes.
  runtime_.detach([this, tls = tls_] {
    Dialled dialled{tls};
    try {
      if (!tls) dialled.tls = enrol(enrolment_, setup_.access, setup_.name, runtime_.arenas);
      dialled.stream =
          wire::dial(*dialled.tls, setup_.access.address, wire::Role::scheduler, scheduler_dial_time);
    } catch (const Error& error) {
      if (error.fault() == Fault::invalid) throw;  // Trying again would not help.
      dialled.problem = error.what();
    }
    self_.send(std::move(dialled));
  });
}

void Joiner::on(Dialled dialled) {
  tls_ = std::move(dialled.tls);
  const bool news = std::exchange(last_problem_, dialled.problem) != dialled.problem;
  if (!dialled.stream) {
    if (news) log::warning("{}; trying on", dialled.problem);
    return self_.send_at(runtime_.now() + redial_pause, Dial{});
  }
  if (data_address_.host.empty()) open_data_port(dialled.stream->fd());
  worker_->send(WorkerActor::Join{make_socket_link(runtime_, std::move(dialled.stream), *worker_),
                                  to_string(data_address_), listen_host_, data_address_.host});
}

void Joiner::open_data_port(int scheduler_socket) {
  const auto own_host = wire::local_address(scheduler_socket).host;
  auto socket = setup_.data_socket ? std::move(setup_.data_socket) : wire::listen_on({own_host, 0});
  const auto bound = wire::local_address(socket.get());
  listen_host_ = bound.host;
  data_address_ = {setup_.advertise.value_or(is_wildcard(bound) ? own_host : bound.host), bound.port};
  log::info("serving blocks at {}", to_string(data_address_));
  setup_.feeder.send(FeederActor::SetCredentials{*tls_});
  // The worker that fetches asks for the clear if its stage says so.
  runtime_.spawn<Listener>(Home::loop, std::move(socket), tls_->willing_to_go_clear(), setup_.keeper)
      .send(Listener::Resume{});
}

}  // namespace shoal::actors
