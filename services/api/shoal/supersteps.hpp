#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "shoal/checkpoints.hpp"
#include "shoal/graph.hpp"
#include "shoal/large_vector.hpp"
#include "shoal/mail.hpp"

namespace shoal {

// A combiner folds values into one. It has an `identity` that changes nothing, and a `combine` that is
// associative and commutative.

template <class Value>
struct Sum {
  static constexpr Value identity{};
  static Value combine(Value left, Value right) { return left + right; }
};

template <class Value>
struct Least {
  using Limits = std::numeric_limits<Value>;
  static constexpr Value identity = Limits::has_infinity ? Limits::infinity() : Limits::max();
  static Value combine(Value left, Value right) { return std::min(left, right); }
};

template <class Value>
struct Greatest {
  using Limits = std::numeric_limits<Value>;
  static constexpr Value identity = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  static Value combine(Value left, Value right) { return std::max(left, right); }
};

/// Combines what all ranks add in one superstep, for all to read in the next.
template <class Combiner>
class Aggregator {
 public:
  using Value = std::remove_const_t<decltype(Combiner::identity)>;
  static_assert(std::is_trivially_copyable_v<Value>);

  explicit Aggregator(supersteps::Mail& mail) : tally_(&mail.add_tally(empty_tally())) {}

  void add(Value value) { fold(tally_->partial.data(), reinterpret_cast<const char*>(&value)); }

  /// Of the superstep before this one. It has the same bits on every rank.
  [[nodiscard]] Value value() const { return supersteps::unpacked<Value>(tally_->result.data()); }

 private:
  static void fold(char* into, const char* other) {
    const Value both =
        Combiner::combine(supersteps::unpacked<Value>(into), supersteps::unpacked<Value>(other));
    std::memcpy(into, &both, sizeof both);
  }

  static supersteps::Mail::Tally empty_tally() {
    const auto* first = reinterpret_cast<const char*>(&Combiner::identity);
    const std::vector<char> identity(first, first + sizeof(Value));
    return {identity, identity, identity, fold};
  }

  supersteps::Mail::Tally* tally_;
};

/// Bulk-synchronous steps over a graph. What is sent in one superstep is read in the next:
///
///     Supersteps<double, Sum<double>> steps(group, graph);
///     while (steps.next()) {
///       for (const Vertex vertex : steps.active()) {
///         ... steps.message(vertex), steps.send_to_targets(vertex, value), steps.vote_to_halt(vertex)
///       }
///     }
///
/// All vertices are active at first. One that votes to halt sleeps until a message wakes it, and the steps
/// end when all sleep. A superstep costs what is active, not what the graph holds.
///
/// With a `Combiner`, a vertex's messages are folded into one as they are sent, and one that equals the
/// identity counts as none. Without, they come in the order of their senders' ranks, and then as sent.
template <class Message, class Combiner = void>
class Supersteps {
  static_assert(std::is_trivially_copyable_v<Message>);
  static constexpr bool combines = !std::is_void_v<Combiner>;

 public:
  /// `checkpoints` must outlive it, and keep the caller's own state. It adds the messages, the votes and the
  /// aggregates.
  Supersteps(const Group& group, const Graph& graph, Checkpoints* checkpoints = nullptr)
      : mail_(group, graph, sizeof(Message), checkpoints) {
    if constexpr (combines) {
      inbox_ = large_vector<Message>(graph.size(), Combiner::identity);
      combined_ = large_vector<Message>(graph.known(), Combiner::identity);
    } else {
      shelves_ = large_vector<Shelf>(graph.size());
    }
    if (checkpoints == nullptr) return;
    checkpoints->keep(inbox_);
    checkpoints->keep(shelves_);
  }
  Supersteps(const Supersteps&) = delete;
  Supersteps& operator=(const Supersteps&) = delete;

  /// Before the first `next`, and in the same order on all ranks.
  template <class How>
  [[nodiscard]] Aggregator<How> aggregator() {
    return Aggregator<How>(mail_);
  }

  /// Collective. Ends the superstep, if one runs, and begins the next. False once all is done. The ranks may
  /// also just leave the loop, all in the same superstep.
  bool next() {
    if (!mail_.started()) {
      mail_.start();
      return true;
    }
    if constexpr (combines) {
      is_dense() ? post_dense() : post_sparse();
      touched_.clear();
      all_sent_ = false;
      return mail_.exchange([this](Batches batches) {
        for_each_in(batches, [this](Vertex to, Message message) { deliver_combined(to, message); });
      });
    } else {
      for (const Vertex vertex : active()) shelves_[vertex] = {};
      mail_.close();
      return mail_.exchange([this](Batches batches) { shelve(batches); });
    }
  }

  /// Counts from 0.
  [[nodiscard]] std::uint64_t number() const { return mail_.number(); }

  /// This rank's vertices that have messages, or have not voted to halt.
  [[nodiscard]] std::span<const Vertex> active() const { return mail_.active(); }

  /// The identity if there is none.
  [[nodiscard]] Message message(Vertex vertex) const
    requires combines
  {
    return inbox_[vertex];
  }

  /// The caller may reorder them.
  [[nodiscard]] std::span<Message> messages(Vertex vertex)
    requires(!combines)
  {
    return {inbox_.data() + shelves_[vertex].begin, inbox_.data() + shelves_[vertex].end};
  }

  void send(Vertex to, Message message) { send_to_all</*on_edges=*/false>(one(to), message); }

  /// Along each edge that leaves one of this rank's own vertices.
  void send_to_targets(Vertex from, Message message) {
    send_to_all</*on_edges=*/true>(mail_.graph().targets(from), message);
  }

  /// `send_to_targets` for each of this rank's own vertices, active or not, and quicker.
  void send_from_all(std::span<const Message> messages)
    requires combines
  {
    all_sent_ = true;
    const Graph graph = mail_.graph();
    Message* const combined = combined_.data();
    for (Vertex from = 0; from < graph.size(); ++from)
      combine_into</*on_edges=*/true>(combined, graph.targets(from), messages[from]);
  }

  /// To any vertex of the graph, also one that this rank does not know.
  void send_to_id(VertexId to, Message message) {
    mail_.outbox_by_id(mail_.graph().owner(to)).put(to, message);
  }

  void vote_to_halt(Vertex vertex) { mail_.halt(vertex); }

  /// There will be another superstep, since this rank has work that no vertex stands for.
  void keep_going() { mail_.keep_going(); }

 private:
  using Batches = std::span<const supersteps::Mail::Batch>;

  /// Where a vertex's messages lie in the inbox.
  struct Shelf {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
  };

  template <class Take>
  static void for_each_in(Batches batches, Take take) {
    for (const auto [bytes, addressees] : batches) {
      if (!addressees.empty()) {
        for (std::size_t i = 0; i < addressees.size(); ++i)
          take(addressees[i], supersteps::unpacked<Message>(&bytes[i * sizeof(Message)]));
        continue;
      }
      for (std::size_t at = 0; at < bytes.size(); at += sizeof(Vertex) + sizeof(Message)) {
        take(supersteps::unpacked<Vertex>(&bytes[at]),
             supersteps::unpacked<Message>(&bytes[at + sizeof(Vertex)]));
      }
    }
  }

  /// From here on, looking at every vertex costs less than listing those that get messages.
  [[nodiscard]] bool is_dense() const { return all_sent_ || touched_.size() > combined_.size() / 32; }

  template <bool on_edges>
  static void combine_into(Message* combined, std::span<const Vertex> to, Message message) {
    for (const Vertex& vertex : to) {
      if (on_edges) __builtin_prefetch(combined + (&vertex)[Graph::lookahead]);
      combined[vertex] = Combiner::combine(combined[vertex], message);
    }
  }

  template <bool on_edges>
  void send_to_all(std::span<const Vertex> to, Message message) {
    if constexpr (combines) {
      Message* const combined = combined_.data();
      if (!is_dense()) {
        for (const Vertex vertex : to) {
          if (combined[vertex] == Combiner::identity) touched_.push_back(vertex);
        }
      }
      combine_into<on_edges>(combined, to, message);
    } else {
      for (const Vertex vertex : to) post(vertex, message);
    }
  }

  void post(Vertex to, Message message) {
    const Graph::Home home = mail_.graph().home(to);
    mail_.outbox(home.rank).put(home.vertex, message);
  }

  void post_sparse() {
    for (const Vertex vertex : active()) inbox_[vertex] = Combiner::identity;
    mail_.close();
    for (const Vertex to : touched_) {
      const Message message = std::exchange(combined_[to], Combiner::identity);
      if (to < inbox_.size()) {
        deliver_combined(to, message);
      } else if (message != Combiner::identity) {
        post(to, message);
      }
    }
  }

  void post_dense() {
    mail_.close();
    const Vertex own = mail_.graph().size();
    std::copy_n(combined_.begin(), own, inbox_.begin());
    for (Vertex to = 0; to < own && active().size() < own; ++to) {
      if (inbox_[to] != Combiner::identity) mail_.wake(to);
    }
    const auto others = std::span(combined_).subspan(own);
    // Only a message may keep the steps going.
    if (all_sent_ && std::ranges::any_of(others, [](Message sent) { return sent != Combiner::identity; })) {
      mail_.post_to_all(others);
    } else {
      for (Vertex to = own, known = mail_.graph().known(); to < known; ++to) {
        if (combined_[to] != Combiner::identity) post(to, combined_[to]);
      }
    }
    std::ranges::fill(combined_, Combiner::identity);
  }

  void deliver_combined(Vertex to, Message message) {
    if (message == Combiner::identity) return;
    inbox_[to] = Combiner::combine(inbox_[to], message);
    mail_.wake(to);
  }

  void shelve(Batches batches) {
    for_each_in(batches, [this](Vertex to, const Message& /*message*/) {
      ++shelves_[to].end;
      mail_.wake(to);
    });
    std::uint64_t count = 0;
    for (const Vertex vertex : active()) count += std::exchange(shelves_[vertex], {count, count}).end;
    if (count > inbox_.capacity()) inbox_ = large_vector<Message>(count);
    inbox_.resize(count);
    for_each_in(batches, [this](Vertex to, const Message& message) { inbox_[shelves_[to].end++] = message; });
  }

  supersteps::Mail mail_;
  std::vector<Message> inbox_;
  std::vector<Shelf> shelves_;
  std::vector<Message> combined_;
  std::vector<Vertex> touched_;
  bool all_sent_ = false;
};

}  // namespace shoal
