#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <variant>

#include "base/time.hpp"
#include "blocks/arena.hpp"

/// Actors, with CAF kept out of their headers. An actor is a class with a variant `Message` and an `on` for
/// each of its alternatives. An exception that leaves one ends the process.
namespace shoal::actors {

using Letter = std::shared_ptr<void>;

class Mailbox {
 public:
  virtual ~Mailbox() = default;
  virtual void post(Letter letter) const = 0;
  virtual void post_at(Time time, Letter letter) const = 0;
};

/// Where an actor takes its messages. Any thread may send.
template <class Message>
class Address {
 public:
  explicit Address(std::shared_ptr<const Mailbox> mailbox) : mailbox_(std::move(mailbox)) {}

  void send(Message message) const { mailbox_->post(std::make_shared<Message>(std::move(message))); }
  void send_at(Time time, Message message) const {
    mailbox_->post_at(time, std::make_shared<Message>(std::move(message)));
  }

  /// For whoever knows only some of the messages.
  template <class Event>
  void operator()(Event event) const {
    send(std::move(event));
  }

 private:
  std::shared_ptr<const Mailbox> mailbox_;
};

/// Where an actor runs.
enum class Home {
  loop,  ///< A broker on the one thread that serves all descriptors. It never blocks, and may use any `Link`.
  pool,  ///< It may wait for the disk.
};

/// Reports a descriptor's readiness on the loop. Make it and drop it there.
class Watch {
 public:
  virtual ~Watch() = default;
  virtual void want(bool reading, bool writing) = 0;
};

/// The actor system. It is never stopped, since that would wait for frozen peers.
class Runtime {
 public:
  /// Starts its threads.
  static Runtime& start();

  /// Makes `Actor(runtime, its address, arguments...)` on this thread. The constructor must not send to
  /// itself.
  template <class Actor, class... Arguments>
  Address<typename Actor::Message> spawn(Home home, Arguments&&... arguments) {
    using Message = typename Actor::Message;
    auto state = std::make_shared<std::optional<Actor>>();
    const Address<Message> self(open_mailbox(home, [state](void* letter) {
      std::visit([&](auto& message) { (*state)->on(std::move(message)); }, *static_cast<Message*>(letter));
    }));
    state->emplace(*this, self, std::forward<Arguments>(arguments)...);
    return self;
  }

  /// Actors read no other clock, so that a simulation can run them on its own.
  [[nodiscard]] virtual Time now() const = 0;
  /// Runs on the loop, after the messages that wait there.
  virtual void defer(std::function<void()> action) = 0;
  /// Runs on a thread of its own, for calls that wait on the network.
  virtual void detach(std::function<void()> action) = 0;
  /// `owner` keeps the descriptor open until the loop has let go of it.
  virtual std::unique_ptr<Watch> watch(int fd, std::shared_ptr<const void> owner,
                                       std::function<void()> on_ready) = 0;

  const blocks::Arenas arenas;

 protected:
  explicit Runtime(blocks::Arenas stock = {}) : arenas(std::move(stock)) {}
  ~Runtime() = default;

 private:
  virtual std::shared_ptr<const Mailbox> open_mailbox(Home home, std::function<void(void*)> handle) = 0;
};

/// The entry of the module in actors/module.
extern "C" [[gnu::visibility("default")]] Runtime* shoal_start_runtime(const blocks::Arenas& arenas);

/// Sends a message at the earliest time asked for, without piling up timers.
class Alarm {
 public:
  template <class Message>
  void set(std::optional<Time> time, const Address<Message>& to, std::type_identity_t<Message> message) {
    if (!time || (due_ && *due_ <= *time)) return;
    due_ = time;
    to.send_at(*time, std::move(message));
  }

  /// Call it when the message comes.
  void rang(Time now) {
    if (due_ <= now) due_.reset();
  }

 private:
  std::optional<Time> due_;
};

}  // namespace shoal::actors
