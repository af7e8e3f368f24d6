#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "shoal/calls.hpp"
#include "shoal/data.hpp"
#include "shoal/error.hpp"

namespace shoal {

namespace groups {
struct Team;
class Schedule;
}  // namespace groups

/// A call failed only because another rank died or failed. That rank's own error is the cause.
class RankLost : public Error {
 public:
  RankLost(Rank rank, const std::string& message) : Error(Fault::failed, message), rank_(rank) {}

  /// Its rank in the whole gang.
  [[nodiscard]] Rank rank() const { return rank_; }

 private:
  Rank rank_;
};

/// A call that runs while the rank makes other calls. Its memory must stay, untouched, until it has ended.
/// Destroying one that runs waits for it, unless an exception is on its way, which ends the group.
class Request {
 public:
  Request();
  explicit Request(std::unique_ptr<groups::Schedule> schedule);
  Request(Request&& other) noexcept;
  Request& operator=(Request&& other) noexcept;
  ~Request();

  /// Runs the call again, with what its buffers hold now. Allocates nothing.
  void start();
  Receipt wait();
  /// Whether it has ended. Never blocks.
  bool test();

 private:
  friend class Loan;
  std::unique_ptr<groups::Schedule> schedule_;
};

/// `Borrowed`, without its type.
class Loan {
 public:
  Loan() = default;
  explicit Loan(Request request) : request_(std::move(request)) {}

  /// How many parts there are: one for each rank, or just one from `borrow` and `borrow_broadcast`.
  [[nodiscard]] std::size_t parts() const;
  [[nodiscard]] std::span<const char> bytes(std::size_t part = 0) const;
  /// Of a `borrow`.
  [[nodiscard]] Receipt receipt() const;

  /// Gives the parts back, and waits until the others have given back what this rank lent in the same call.
  /// So all ranks release at the same point among their collective calls. The destructor does this too.
  void release();

 private:
  Request request_;
};

/// Arrays that were sent to this rank, of whatever size. Those from a `PoolBuffer` on the same worker are
/// read where their sender wrote them, with no copy. Others lie in this rank's pool.
template <class Value>
class Borrowed : public Loan {
 public:
  Borrowed() = default;
  explicit Borrowed(Loan loan) : Loan(std::move(loan)) {}

  std::span<const Value> operator[](std::size_t part) const {
    const auto raw = bytes(part);
    return {reinterpret_cast<const Value*>(raw.data()), raw.size() / sizeof(Value)};
  }
  /// The only part.
  std::span<const Value> operator*() const { return (*this)[0]; }

  /// A copy of all parts, one after another.
  [[nodiscard]] std::vector<Value> joined() const {
    std::size_t count = 0;
    for (std::size_t part = 0; part < parts(); ++part) count += (*this)[part].size();
    std::vector<Value> all;
    all.reserve(count);
    for (std::size_t part = 0; part < parts(); ++part)
      all.insert(all.end(), (*this)[part].begin(), (*this)[part].end());
    return all;
  }
};

/// What a rank has moved, over all its groups.
struct GroupTraffic {
  std::uint64_t eager_messages = 0;       ///< Sent without waiting for their receive.
  std::uint64_t rendezvous_messages = 0;  ///< Sent once their receive was there.
  std::uint64_t network_bytes = 0;        ///< Sent to other workers.
  std::uint64_t borrowed_bytes = 0;       ///< Read in place, in other ranks' pools.
  std::uint64_t peak_early_bytes = 0;  ///< The most that was held of messages that came before their receive.
  std::uint64_t pool_allocations = 0;
  std::uint64_t pool_bytes = 0;  ///< In use now.
};

/// One rank's handle on a set of ranks; see `Calls` for its sends, receives and collectives. Copies are the
/// same group. One thread at a time may use a rank's groups, and messages move only while it is in one of
/// their calls.
///
/// A wrong argument is an `invalid` error, and changes nothing. Any other error ends all of the gang's
/// groups: this rank's later calls throw it again, and the other ranks' calls throw `RankLost`.
class Group : public Calls<Group> {
 public:
  /// The calls that return a `Request`.
  class Deferred : public Calls<Deferred> {
   public:
    Deferred(const Group& group, bool started) : group_(group), started_(started) {}
    [[nodiscard]] Request perform(const GroupCall& call) const { return group_.prepare(call, started_); }

   private:
    const Group& group_;
    bool started_;
  };

  explicit Group(std::shared_ptr<groups::Team> team);

  [[nodiscard]] Rank rank() const { return rank_; }
  [[nodiscard]] Rank size() const { return size_; }
  /// Ranks on one worker have the same place. Places count from 0, in the order of their first ranks.
  [[nodiscard]] std::uint32_t place_of(Rank rank) const;

  [[nodiscard]] Deferred start() const { return {*this, true}; }
  /// Sets a call up, with all the memory that it needs, and leaves it to `Request::start`.
  [[nodiscard]] Deferred declare() const { return {*this, false}; }

  /// Collective. Ranks that give the same `color` form a group, in the order of `key` and then of rank.
  [[nodiscard]] Group split(std::uint64_t color, std::int64_t key = 0) const;

  /// Throws if the task's memory would be exceeded.
  template <class Value>
  [[nodiscard]] PoolBuffer<Value> allocate(std::size_t count) const {
    static_assert(std::is_trivially_copyable_v<Value> && alignof(Value) <= 64);
    return {allocate_memory(count, sizeof(Value)), count};
  }

  /// `all_reduce` of one value.
  template <class Value>
  [[nodiscard]] Value reduced(Value value, auto how) const {
    all_reduce(one(value), std::move(how));
    return value;
  }

  /// Receives a message of any size. The send of a pool buffer ends only once this is released.
  template <class Value>
  [[nodiscard]] Borrowed<Value> borrow(Rank from, Tag tag = 0) const {
    return Borrowed<Value>(
        lend({.kind = GroupCall::Kind::receive, .in = std::span<Value>(), .rank = from, .tag = tag}));
  }

  // Collectives in which only the sender knows a size. What a rank gives must stay, untouched, until its
  // `Borrowed` is released.

  /// Only the root's `data` is used.
  template <Contiguous Data>
  [[nodiscard]] auto borrow_broadcast(const Data& data, Rank root) const {
    return Borrowed<ElementOf<Data>>(lend({.kind = GroupCall::Kind::broadcast, .in = data, .rank = root}));
  }
  /// Only the root gets parts.
  template <Contiguous Data>
  [[nodiscard]] auto borrow_gather(const Data& data, Rank root) const {
    return Borrowed<ElementOf<Data>>(lend({.kind = GroupCall::Kind::gather, .in = data, .rank = root}));
  }
  template <Contiguous Data>
  [[nodiscard]] auto borrow_all_gather(const Data& data) const {
    return Borrowed<ElementOf<Data>>(lend({.kind = GroupCall::Kind::all_gather, .in = data}));
  }
  /// Part `r` of `data` goes to rank `r`.
  template <Contiguous Data>
  [[nodiscard]] auto borrow_all_to_all(const Data& data, Counts counts = {}) const {
    return Borrowed<ElementOf<Data>>(
        lend({.kind = GroupCall::Kind::all_to_all, .in = data, .in_counts = counts}));
  }
  /// The array `arrays[r]` goes to rank `r`.
  template <class Arrays>
  [[nodiscard]] auto borrow_exchange(const Arrays& arrays) const {
    using Value = ElementOf<decltype(*std::begin(arrays))>;
    const std::vector<ReadMemory> parts(std::begin(arrays), std::end(arrays));
    return Borrowed<Value>(lend_parts(parts));
  }

  [[nodiscard]] GroupTraffic traffic() const;

  Receipt perform(const GroupCall& call) const;
  [[nodiscard]] groups::Team& team() const { return *team_; }

 private:
  [[nodiscard]] Request prepare(const GroupCall& call, bool started) const;
  [[nodiscard]] Loan lend(const GroupCall& call) const;
  [[nodiscard]] Loan lend_parts(std::span<const ReadMemory> parts) const;
  [[nodiscard]] std::shared_ptr<void> allocate_memory(std::size_t count, std::size_t element_bytes) const;

  std::shared_ptr<groups::Team> team_;
  Rank rank_;
  Rank size_;
};

}  // namespace shoal
