#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <type_traits>

#include "shoal/data.hpp"
#include "shoal/reduction.hpp"

namespace shoal {

using Rank = std::uint32_t;
using Tag = std::uint64_t;
inline constexpr Rank any_rank = std::numeric_limits<Rank>::max();
inline constexpr Tag any_tag = std::numeric_limits<Tag>::max();

/// A number of elements for each rank. Where none are given, all ranks have equally many.
using Counts = std::span<const std::uint64_t>;

/// What a receive took.
struct Receipt {
  Rank from = 0;
  Tag tag = 0;
  std::uint64_t bytes = 0;
};

/// A call, without its types. `Calls` fills it in.
struct GroupCall {
  enum class Kind : std::uint8_t {
    send,
    receive,
    barrier,
    broadcast,
    reduce,
    all_reduce,
    reduce_scatter,
    scan,
    exclusive_scan,
    gather,
    all_gather,
    scatter,
    all_to_all,
  };

  Kind kind = Kind::barrier;
  ReadMemory in;
  WriteMemory out;
  Rank rank = 0;  ///< The peer, or the root.
  Tag tag = 0;
  Counts in_counts;
  Counts out_counts;
  const Reduction* reduction = nullptr;
};

/// The calls of a group. Each comes in three forms:
///
///     group.all_reduce(sums, Reduce::sum);                          // returns when it is done
///     Request later = group.start().all_reduce(sums, Reduce::sum);  // later.wait()
///     Request often = group.declare().all_reduce(sums, Reduce::sum);  // often.start(), often.wait(), again
///
/// All but `send` and `receive` are collective: every rank starts the same ones in the same order. `how` is a
/// `Reduce` or a function; see `Reduction`. A reduction's `in` may be its `out`, except in `reduce_scatter`.
template <class Form>
class Calls {  // NOLINT(bugprone-crtp-constructor-accessibility): only the forms in group.hpp derive.
 public:
  /// Ends once `data` may be changed, which may not be before the peer receives it. Messages from one rank
  /// that match the same receive arrive in order.
  auto send(ReadMemory data, Rank to, Tag tag = 0) const {
    return perform({.kind = Kind::send, .in = data, .rank = to, .tag = tag});
  }
  /// The message may be shorter than `into`. Takes `any_rank` and `any_tag`.
  auto receive(WriteMemory into, Rank from, Tag tag = 0) const {
    return perform({.kind = Kind::receive, .out = into, .rank = from, .tag = tag});
  }

  auto barrier() const { return perform({.kind = Kind::barrier}); }

  auto broadcast(WriteMemory data, Rank root) const {
    return perform({.kind = Kind::broadcast, .out = data, .rank = root});
  }

  /// Only the root's `out` is used.
  auto reduce(const Contiguous auto& in, Contiguous auto&& out, auto how, Rank root) const {
    return reducing(Kind::reduce, in, out, how, root);
  }
  auto all_reduce(const Contiguous auto& in, Contiguous auto&& out, auto how) const {
    return reducing(Kind::all_reduce, in, out, how);
  }
  auto all_reduce(Contiguous auto&& data, auto how) const {
    return reducing(Kind::all_reduce, data, data, how);
  }
  /// Rank `r` gets part `r` of the result.
  auto reduce_scatter(const Contiguous auto& in, Contiguous auto&& out, auto how, Counts counts = {}) const {
    return reducing(Kind::reduce_scatter, in, out, how, 0, counts);
  }
  /// Rank `r` gets the reduction over ranks 0 to `r`.
  auto scan(const Contiguous auto& in, Contiguous auto&& out, auto how) const {
    return reducing(Kind::scan, in, out, how);
  }
  /// The same up to `r - 1`. Rank 0's `out` stays as it is.
  auto exclusive_scan(const Contiguous auto& in, Contiguous auto&& out, auto how) const {
    return reducing(Kind::exclusive_scan, in, out, how);
  }

  /// Only the root's `out` and `counts` are used.
  auto gather(ReadMemory in, WriteMemory out, Rank root, Counts counts = {}) const {
    return perform({.kind = Kind::gather, .in = in, .out = out, .rank = root, .out_counts = counts});
  }
  /// `in` may be this rank's own part of `out`.
  auto all_gather(ReadMemory in, WriteMemory out, Counts counts = {}) const {
    return perform({.kind = Kind::all_gather, .in = in, .out = out, .out_counts = counts});
  }
  /// Only the root's `in` and `counts` are used.
  auto scatter(ReadMemory in, WriteMemory out, Rank root, Counts counts = {}) const {
    return perform({.kind = Kind::scatter, .in = in, .out = out, .rank = root, .in_counts = counts});
  }
  /// Part `r` of `in` goes to rank `r`, and part `r` of `out` comes from it.
  auto all_to_all(ReadMemory in, WriteMemory out, Counts in_counts = {}, Counts out_counts = {}) const {
    return perform(
        {.kind = Kind::all_to_all, .in = in, .out = out, .in_counts = in_counts, .out_counts = out_counts});
  }

 private:
  using Kind = GroupCall::Kind;

  auto perform(const GroupCall& call) const { return static_cast<const Form&>(*this).perform(call); }

  template <class In, class Out>
  auto reducing(Kind kind, const In& in, Out& out, auto how, Rank root = 0, Counts counts = {}) const {
    static_assert(std::is_same_v<ElementOf<In>, ElementOf<Out>>, "`in` and `out` hold different types");
    const auto reduction = Reduction::of<ElementOf<In>>(std::move(how));
    return perform(
        {.kind = kind, .in = in, .out = out, .rank = root, .in_counts = counts, .reduction = &reduction});
  }
};

}  // namespace shoal
