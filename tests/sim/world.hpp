#pragma once

#include <fmt/core.h>

#include <deque>
#include <random>
#include <stdexcept>

#include "actors/link.hpp"

/// A cluster in one thread. The scheduler's and the workers' actors are the real ones; the clock, the
/// network, the disk and the executors are make-believe, and all chance comes from one seed.
namespace shoal::sim {

using namespace std::chrono_literals;
using actors::LinkPtr;
using blocks::Frame;
using Action = std::function<void()>;

/// Throws unless an invariant holds.
template <class... Arguments>
void require(bool holds, fmt::format_string<Arguments...> otherwise, Arguments&&... arguments) {
  if (!holds) throw std::logic_error(fmt::format(otherwise, std::forward<Arguments>(arguments)...));
}

class World;

/// A daemon or a client, and the runtime of its actors. It ends with its world.
class Process final : public actors::Runtime {
 public:
  Process(World& world, std::string name) : world_(world), name_(std::move(name)) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool alive() const { return alive_; }
  [[nodiscard]] bool frozen() const { return now() < frozen_until_; }
  [[nodiscard]] bool cut_off() const { return now() < cut_off_until_; }

  void freeze(Duration time) { frozen_until_ = std::max(frozen_until_, now() + time); }
  /// Its links deliver nothing meanwhile, and catch up afterwards, as TCP does.
  void cut_off(Duration time) { cut_off_until_ = std::max(cut_off_until_, now() + time); }

  /// The action waits while the process is frozen, and dies with it.
  void after(Duration delay, Action action);

  /// An address whose messages go to a function.
  template <class Message>
  actors::Address<Message> receive(std::function<void(Message&)> handle) {
    return actors::Address<Message>(
        open_mailbox(actors::Home::loop,
                     [handle = std::move(handle)](void* letter) { handle(*static_cast<Message*>(letter)); }));
  }
  /// The owner of a link, whose frames go to a function. A null frame says that the link has closed.
  actors::LinkOwner receive_frames(std::function<void(const Frame&)> handle);

  [[nodiscard]] Time now() const override;
  void defer(Action action) override { after({}, std::move(action)); }
  void detach(Action action) override;
  std::unique_ptr<actors::Watch> watch(int fd, std::shared_ptr<const void> owner, Action on_ready) override;

 private:
  friend World;

  std::shared_ptr<const actors::Mailbox> open_mailbox(actors::Home home,
                                                      std::function<void(void*)> handle) override;

  World& world_;
  std::string name_;
  std::deque<std::function<void(void*)>> handlers_;
  bool alive_ = true;
  Time frozen_until_;
  Time cut_off_until_;
};

/// The clock, the dice, the processes and the links between them.
class World {
 public:
  struct End {
    Process& process;
    actors::LinkOwner owner;
    std::function<void(const Frame&)> on_send;
  };

  World(std::uint64_t seed, bool tracing);
  ~World();

  [[nodiscard]] Time now() const { return now_; }
  [[nodiscard]] std::uint64_t steps() const { return steps_; }
  /// For what happens outside any process.
  void after(Duration delay, Action action) {
    schedule({now_ + delay, ++last_event_, nullptr, std::move(action)});
  }
  /// Runs the next event.
  void step();

  std::uint32_t below(std::size_t limit) { return random_() % limit; }
  bool one_in(std::uint32_t odds) { return below(odds) == 0; }
  Duration up_to(Duration most) { return Duration(random_() % most.count()); }
  /// For a message or a sync: mostly short, and now and then as long as several tasks.
  Duration delay() { return 20us + up_to(one_in(16) ? 30ms : 1ms); }

  Process& start(std::string name) { return processes_.emplace_back(*this, std::move(name)); }
  void kill(Process& process);

  /// Each direction keeps its order. Between processes, each frame takes its own time.
  std::pair<LinkPtr, LinkPtr> connect(End first, End second);
  /// Closes the process's links to others, and loses some of what is on its way.
  void break_links(const Process& process);

  template <class... Arguments>
  void trace(fmt::format_string<Arguments...> what, Arguments&&... arguments) const {
    if (tracing_) print(fmt::format(what, std::forward<Arguments>(arguments)...));
  }

 private:
  friend Process;
  class Socket;
  struct Event {
    Time time;
    std::uint64_t number = 0;
    Process* process = nullptr;
    Action action;
  };

  static bool later(const Event& left, const Event& right);
  void schedule(Event event);
  void print(const std::string& line) const;

  std::mt19937_64 random_;
  bool tracing_;
  Time now_;
  std::uint64_t steps_ = 0;
  std::uint64_t last_event_ = 0;
  std::deque<Process> processes_;
  /// It never grows past its first capacity. Actors keep links in the order of their addresses, which must
  /// therefore be the same in a replay.
  std::vector<Socket> sockets_;
  /// A heap.
  std::vector<Event> events_;
};

}  // namespace shoal::sim
