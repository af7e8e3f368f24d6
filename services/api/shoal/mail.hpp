#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "shoal/checkpoints.hpp"
#include "shoal/graph.hpp"
#include "shoal/group.hpp"

namespace shoal::records {
class Buffer;
}

/// The part of `Supersteps` that knows no type of message. Include `shoal/supersteps.hpp` instead.
namespace shoal::supersteps {

template <class Value>
Value unpacked(const char* from) {
  Value value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

/// Values for one rank, packed with no gaps.
class Outbox {
 public:
  Outbox();
  ~Outbox();

  template <class... Values>
  void put(const Values&... values) {
    char* to = extend((sizeof(Values) + ...));
    ((std::memcpy(to, &values, sizeof values), to += sizeof values), ...);
  }

  char* extend(std::size_t bytes) {
    if (bytes > static_cast<std::size_t>(limit_ - end_)) grow(bytes);
    return std::exchange(end_, end_ + bytes);
  }

  [[nodiscard]] const char* data() const { return begin_; }
  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(end_ - begin_); }
  void clear() { end_ = begin_; }

 private:
  void grow(std::size_t bytes);

  std::unique_ptr<records::Buffer> room_;
  char* begin_ = nullptr;
  char* end_ = nullptr;
  char* limit_ = nullptr;
};

/// Carries one superstep's messages, aggregates and votes in a single exchange, and tracks who is active.
class Mail {
 public:
  /// An aggregate as bytes. `fold` combines another value into the first.
  struct Tally {
    std::vector<char> identity;
    std::vector<char> partial;
    std::vector<char> result;
    void (*fold)(char* into, const char* other);
  };
  /// A message for each of the addressees. If there are none, pairs of a `Vertex` and a message.
  struct Batch {
    std::span<const char> bytes;
    std::span<const Vertex> addressees;
  };
  /// Takes what the ranks have sent, in their order.
  using Deliver = std::function<void(std::span<const Batch> batches)>;

  Mail(Group group, Graph graph, std::size_t message_bytes, Checkpoints* checkpoints);

  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] bool started() const { return started_; }
  [[nodiscard]] std::uint64_t number() const { return number_; }
  [[nodiscard]] std::span<const Vertex> active() const { return active_; }

  Tally& add_tally(Tally tally);

  /// For pairs of a `Vertex` of that rank and a message.
  Outbox& outbox(std::uint32_t rank) { return outboxes_[rank]; }
  /// For pairs of a `VertexId` and a message.
  Outbox& outbox_by_id(std::uint32_t rank) { return outboxes_by_id_[rank]; }
  /// Instead of all pairs of a `Vertex` and a message: one for each of the other ranks' known vertices.
  void post_to_all(ReadMemory messages);

  void halt(Vertex vertex) {
    states_[vertex] = State::halted;
    any_halted_ = true;
  }
  void keep_going() { busy_ = true; }
  /// Between `close` and the end of `exchange`.
  void wake(Vertex vertex) {
    if (states_[vertex] != State::active) {
      states_[vertex] = State::active;
      active_.push_back(vertex);
    }
  }

  /// Begins the first superstep, or the one that a checkpoint was made at.
  void start();
  /// Ends a superstep on this rank.
  void close();
  /// Collective. Begins the next one, unless all is done.
  bool exchange(const Deliver& deliver);

 private:
  enum class State : std::uint8_t { halted, active };

  void seal_outboxes();
  void readdress(std::span<const char> by_id);
  void order_active();

  Group group_;
  Graph graph_;
  std::size_t message_bytes_;
  Checkpoints* checkpoints_;
  bool started_ = false;
  bool busy_ = false;
  bool to_all_ = false;
  bool any_halted_ = false;
  /// How many vertices stayed active when the superstep closed.
  std::size_t stayed_ = 0;
  std::uint64_t number_ = 0;
  std::vector<State> states_;
  std::vector<Vertex> active_;
  std::vector<std::unique_ptr<Tally>> tallies_;
  std::vector<Outbox> outboxes_;
  std::vector<Outbox> outboxes_by_id_;
  Outbox readdressed_;
  std::vector<Batch> batches_;
};

}  // namespace shoal::supersteps
