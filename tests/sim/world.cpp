#include "sim/world.hpp"

#include <algorithm>

namespace shoal::sim {
namespace {

constexpr std::size_t max_sockets = 1000;

class ProcessMailbox final : public actors::Mailbox {
 public:
  ProcessMailbox(Process& process, const std::function<void(void*)>& handle)
      : process_(process), handle_(handle) {}

  void post(actors::Letter letter) const override { post_at(process_.now(), std::move(letter)); }
  void post_at(Time time, actors::Letter letter) const override {
    process_.after(std::max(time, process_.now()) - process_.now(),
                   [&handle = handle_, letter = std::move(letter)] { handle(letter.get()); });
  }

 private:
  Process& process_;
  const std::function<void(void*)>& handle_;
};

std::string in_words(const blocks::Arenas& arenas, const Frame& frame) {
  if (!frame) return "closed";
  if (frame->isSubmit()) return "submit";
  if (frame->isStage()) return fmt::format("stage {}", frame->getStage().getName().cStr());
  if (!frame->isHello()) return frame->toString().flatten().cStr();
  std::string text = "hello";
  for (const auto report : frame->getHello().getReports())
    text += "\n  " + in_words(arenas, Frame::copy_of(arenas, view(report)));
  for (const auto lease : frame->getHello().getLeases())
    text += fmt::format("\n  runs {}", lease.toString().flatten().cStr());
  return text;
}

}  // namespace

void Process::after(Duration delay, Action action) {
  world_.schedule({now() + delay, ++world_.last_event_, this, std::move(action)});
}

actors::LinkOwner Process::receive_frames(std::function<void(const Frame&)> handle) {
  using News = std::variant<actors::Received, actors::Closed>;
  return receive<News>([handle = std::move(handle)](const News& news) {
    const auto* received = std::get_if<actors::Received>(&news);
    handle(received == nullptr ? Frame() : received->frame);
  });
}

Time Process::now() const { return world_.now(); }

void Process::detach(Action /*action*/) { throw std::logic_error("a simulation has no threads"); }

std::unique_ptr<actors::Watch> Process::watch(int /*fd*/, std::shared_ptr<const void> /*owner*/,
                                              Action /*on_ready*/) {
  throw std::logic_error("a simulation has no descriptors");
}

std::shared_ptr<const actors::Mailbox> Process::open_mailbox(actors::Home /*home*/,
                                                             std::function<void(void*)> handle) {
  return std::make_shared<ProcessMailbox>(*this, handlers_.emplace_back(std::move(handle)));
}

class World::Socket final : public actors::Link {
 public:
  Socket(World& world, End end) : world_(world), end_(std::move(end)) {}

  /// The world owns it.
  LinkPtr pointer() { return {LinkPtr(), this}; }
  [[nodiscard]] bool leads_out_of(const Process& process) const {
    return &end_.process == &process && remote();
  }

  void send(const Frame& frame) override {
    if (!open_) return;
    if (end_.on_send) end_.on_send(frame);
    peer->expect(frame);
  }
  void close() override {
    if (std::exchange(open_, false)) peer->expect({});
  }
  [[nodiscard]] std::size_t backlog_bytes() const override { return 0; }
  void when_drained(Action action) override { end_.process.defer(std::move(action)); }

  void cut_short() {
    if (!open_) return;
    arriving_.resize(world_.below(arriving_.size() + 1));
    expect({});
  }

  Socket* peer = nullptr;

 private:
  [[nodiscard]] bool remote() const { return &end_.process != &peer->end_.process; }

  void expect(const Frame& frame) {
    arriving_.push_back(frame);
    last_arrival_ = std::max(last_arrival_, world_.now() + (remote() ? world_.delay() : 0ns));
    end_.process.after(last_arrival_ - world_.now(), [this] { deliver(); });
  }

  void deliver() {
    if (!open_ || arriving_.empty()) return;
    const Time healed = std::max(end_.process.cut_off_until_, peer->end_.process.cut_off_until_);
    if (remote() && healed > world_.now())
      return end_.process.after(healed - world_.now(), [this] { deliver(); });
    const Frame frame = std::move(arriving_.front());
    arriving_.pop_front();
    if (world_.tracing_ && remote() && !(frame && frame->isHeartbeat())) {
      world_.trace("{} > {}: {}", peer->end_.process.name(), end_.process.name(),
                   in_words(end_.process.arenas, frame));
    }
    if (frame) return end_.owner.on_received({pointer(), frame});
    open_ = false;
    end_.owner.on_closed({pointer(), "the link has closed"});
  }

  World& world_;
  End end_;
  /// A null frame closes the link.
  std::deque<Frame> arriving_;
  Time last_arrival_;
  bool open_ = true;
};

World::World(std::uint64_t seed, bool tracing) : random_(seed), tracing_(tracing) {
  sockets_.reserve(max_sockets);
}

World::~World() = default;

bool World::later(const Event& left, const Event& right) {
  return std::tie(left.time, left.number) > std::tie(right.time, right.number);
}

void World::schedule(Event event) {
  events_.push_back(std::move(event));
  std::ranges::push_heap(events_, later);
}

void World::step() {
  require(!events_.empty(), "nothing happens any more");
  std::ranges::pop_heap(events_, later);
  Event event = std::move(events_.back());
  events_.pop_back();
  now_ = std::max(now_, event.time);
  if (event.process != nullptr && !event.process->alive()) return;
  if (event.process != nullptr && event.process->frozen()) {
    // All that waits for the thaw keeps its order.
    event.time = event.process->frozen_until_;
    event.number = ++last_event_;
    return schedule(std::move(event));
  }
  ++steps_;
  event.action();
}

void World::kill(Process& process) {
  if (!std::exchange(process.alive_, false)) return;
  trace("{} ends", process.name());
  break_links(process);
}

std::pair<LinkPtr, LinkPtr> World::connect(End first, End second) {
  require(sockets_.size() < max_sockets, "links are made without end");
  Socket& one = sockets_.emplace_back(*this, std::move(first));
  Socket& other = sockets_.emplace_back(*this, std::move(second));
  one.peer = &other;
  other.peer = &one;
  return {one.pointer(), other.pointer()};
}

void World::break_links(const Process& process) {
  for (Socket& socket : sockets_) {
    if (!socket.leads_out_of(process)) continue;
    socket.cut_short();
    socket.peer->cut_short();
  }
}

void World::print(const std::string& line) const {
  fmt::print("{:9.3f} ms  {}\n", 1000 * to_seconds(now_.time_since_epoch()), line);
}

}  // namespace shoal::sim
