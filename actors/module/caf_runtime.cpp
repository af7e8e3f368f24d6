#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/io/broker.hpp>
#include <caf/io/middleman.hpp>
#include <caf/io/network/default_multiplexer.hpp>
#include <caf/send.hpp>

#include <exception>

#include "actors/runtime.hpp"

namespace shoal::actors {

struct Envelope {
  Letter letter;
};

}  // namespace shoal::actors

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(shoal::actors::Envelope)

namespace shoal::actors {
namespace {

namespace network = caf::io::network;

/// CAF would end just the one actor, and leave the others waiting for it.
template <class Action>
void or_exit(const Action& action) {
  try {
    action();
  } catch (...) {
    std::terminate();  // The program's handler reports it.
  }
}

template <class Base>
class Host final : public Base {
 public:
  Host(caf::actor_config& config, std::function<void(void*)> handle)
      : Base(config), handle_(std::move(handle)) {}

  caf::behavior make_behavior() override {
    return {[this](const Envelope& envelope) { or_exit([&] { handle_(envelope.letter.get()); }); }};
  }

 private:
  std::function<void(void*)> handle_;
};

class ActorMailbox final : public Mailbox {
 public:
  explicit ActorMailbox(caf::actor actor) : actor_(std::move(actor)) {}

  void post(Letter letter) const override { caf::anon_send(actor_, Envelope{std::move(letter)}); }

  void post_at(Time time, Letter letter) const override {
    actor_->home_system().clock().schedule_message(
        time, caf::actor_cast<caf::strong_actor_ptr>(actor_),
        caf::make_mailbox_element(nullptr, caf::make_message_id(), {}, Envelope{std::move(letter)}));
  }

 private:
  caf::actor actor_;
};

/// CAF's scribes copy every byte into buffers of their own, so links take readiness from the multiplexer
/// instead.
class Handler final : public network::event_handler {
 public:
  Handler(network::default_multiplexer& loop, int fd, std::shared_ptr<const void> owner,
          std::function<void()> on_ready)
      : event_handler(loop, network::invalid_native_socket),
        owner_(std::move(owner)),
        on_ready_(std::move(on_ready)) {
    fd_ = fd;
  }
  // The base would close it.
  ~Handler() override { fd_ = network::invalid_native_socket; }

  void want(network::operation operation, bool wanted) {
    wanted ? backend().add(operation, fd_, this) : backend().del(operation, fd_, this);
  }
  void silence() { silent_ = true; }

  void handle_event(network::operation /*operation*/) override {
    if (!silent_) or_exit(on_ready_);
  }
  void removed_from_loop(network::operation /*operation*/) override {}
  void graceful_shutdown() override {}

 private:
  std::shared_ptr<const void> owner_;
  std::function<void()> on_ready_;
  bool silent_ = false;
};

class LoopWatch final : public Watch {
 public:
  explicit LoopWatch(std::shared_ptr<Handler> handler) : handler_(std::move(handler)) {}

  ~LoopWatch() override {
    want(false, false);
    handler_->silence();
    // The multiplexer applies changes, and may yet report events, before it runs what is posted.
    handler_->backend().post([handler = handler_] {});
  }

  void want(bool reading, bool writing) override {
    handler_->want(network::operation::read, reading);
    handler_->want(network::operation::write, writing);
  }

 private:
  std::shared_ptr<Handler> handler_;
};

struct Settings : caf::actor_system_config {
  Settings() {
    // The default policy polls while it is idle.
    set("scheduler.policy", caf::atom("sharing"));
    set("scheduler.max-threads", 2);
    set("scheduler.max-throughput", 256);
    set("middleman.workers", 0);
    set("middleman.attach-utility-actors", true);
    load<caf::io::middleman>();
  }
};

class CafRuntime final : public Runtime {
 public:
  explicit CafRuntime(const blocks::Arenas& stock) : Runtime(stock) {}

  [[nodiscard]] Time now() const override { return Time::clock::now(); }

  void defer(std::function<void()> action) override {
    loop_.post([action = std::move(action)] { or_exit(action); });
  }

  void detach(std::function<void()> action) override {
    const auto run = [action = std::move(action)](void*) { action(); };
    // It ends when it has run, since nothing refers to it.
    ActorMailbox(system_.spawn<Host<caf::event_based_actor>, caf::detached>(run)).post({});
  }

  std::unique_ptr<Watch> watch(int fd, std::shared_ptr<const void> owner,
                               std::function<void()> on_ready) override {
    auto watch = std::make_unique<LoopWatch>(
        std::make_shared<Handler>(loop_, fd, std::move(owner), std::move(on_ready)));
    watch->want(true, false);
    return watch;
  }

 private:
  std::shared_ptr<const Mailbox> open_mailbox(Home home, std::function<void(void*)> handle) override {
    if (home == Home::pool) {
      return std::make_shared<ActorMailbox>(system_.spawn<Host<caf::event_based_actor>>(std::move(handle)));
    }
    caf::actor_config config(&loop_);
    return std::make_shared<ActorMailbox>(
        system_.spawn_class<Host<caf::io::broker>, caf::no_spawn_options>(config, std::move(handle)));
  }

  Settings settings_;
  caf::actor_system system_{settings_};
  network::default_multiplexer& loop_ =
      static_cast<network::default_multiplexer&>(system_.middleman().backend());
};

}  // namespace

Runtime* shoal_start_runtime(const blocks::Arenas& arenas) { return new CafRuntime(arenas); }

}  // namespace shoal::actors
