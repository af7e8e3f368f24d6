// Checks a call's arguments, and chooses its algorithm.
#include <xxhash.h>

#include "base/error.hpp"
#include "groups/algorithms.hpp"

namespace shoal::groups {
namespace {

using CallKind = GroupCall::Kind;

/// Up to here a reduction sends whole arrays. A hop costs more between workers, so fewer hops pay for longer.
std::uint64_t max_whole_bytes(const Team& team) {
  if (team.places.size() == 1) return 4 * kib;
  return team.size() == 2 ? 128 * kib : 16 * kib;
}

/// One call's checks. Their messages say which rank and call they are about.
class Arguments {
 public:
  Arguments(const Team& team, CallKind kind) : team_(team), kind_(kind) {}

  template <class... Args>
  void require(bool holds, fmt::format_string<Args...> format, Args&&... args) const {
    if (!holds) [[unlikely]]
      refuse(fmt::format(format, std::forward<Args>(args)...));
  }

  void require_rank(Rank rank) const {
    require(rank < team_.size(), "there is no rank {} in a group of {}", rank, team_.size());
  }

  void require_bytes(std::string_view name, std::uint64_t bytes, std::uint64_t needed) const {
    require(bytes == needed, "`{}` has {} bytes, but needs {}", name, bytes, needed);
  }

  void require_apart(const Region& in, const Region& out) const {
    require(in.bytes == 0 || out.bytes == 0 || std::less_equal()(in.base + in.bytes, out.base) ||
                std::less_equal()(out.base + out.bytes, in.base),
            "`in` and `out` overlap");
  }

  /// `own` may be its rank's part of `all`, and must otherwise lie apart from it.
  void require_part(std::string_view name, const Region& own, const Parts& all) const {
    require_bytes(name, own.bytes, all.bytes(team_.rank));
    if (own.base != all[team_.rank].base) require_apart(own, all.whole());
  }

  template <class Void>
  Parts cut(std::string_view name, const Memory<Void>& array, Counts counts) const {
    const auto elements = array.bytes / array.element_bytes;
    if (counts.empty()) {
      require(elements % team_.size() == 0,
              "the {} elements of `{}` do not divide among {} ranks; give counts", elements, name,
              team_.size());
    } else {
      require(counts.size() == team_.size(), "there are {} counts for {} ranks", counts.size(), team_.size());
      auto left = elements;
      for (const auto count : counts) {
        require(count <= left, "the counts add up to more than the {} elements of `{}`", elements, name);
        left -= count;
      }
      require(left == 0, "the counts add up to {}, but `{}` has {} elements", elements - left, name,
              elements);
    }
    return {Region::of(array), array.element_bytes, team_.size(), counts};
  }

 private:
  [[noreturn]] void refuse(const std::string& problem) const {
    fail(Fault::invalid, "{} on rank {}: {}", name_of(kind_), team_.engine->room().rank, problem);
  }

  const Team& team_;
  CallKind kind_;
};

/// Equal counts hash as none do.
std::uint32_t hash_of(Counts counts) {
  if (std::ranges::adjacent_find(counts, std::not_equal_to()) == counts.end()) return 0;
  return static_cast<std::uint32_t>(XXH3_64bits(counts.data(), counts.size_bytes()));
}

Signature signature_of(const GroupCall& call, std::uint16_t declaration) {
  Signature signature{.kind = call.kind, .root_or_counts = call.rank};
  if (signature.collective()) signature.declaration = declaration;
  if (call.reduction != nullptr) {
    signature.reduction = call.reduction->id;
    signature.element_bytes = static_cast<std::uint8_t>(call.in.element_bytes);
    signature.bytes = call.in.bytes;
  }
  if (call.kind == CallKind::broadcast || call.kind == CallKind::all_gather) signature.bytes = call.out.bytes;
  if (call.kind == CallKind::all_gather) signature.root_or_counts = hash_of(call.out_counts);
  if (call.kind == CallKind::reduce_scatter) signature.root_or_counts = hash_of(call.in_counts);
  return signature;
}

void plan_reduction(Schedule& plan, const GroupCall& call, const Arguments& check) {
  const auto& team = plan.team();
  const auto in = Region::of(call.in);
  const auto out = Region::of(call.out);
  const Reducing arrays{in.base, out.base, in.bytes, call.in.element_bytes};
  if (call.kind == CallKind::reduce_scatter) {
    check.require_bytes("out", out.bytes, check.cut("in", call.in, call.in_counts).bytes(team.rank));
    check.require_apart(in, out);
    return reduce_scatter(plan, arrays, call.in_counts);
  }
  if (call.kind != CallKind::reduce || call.rank == team.rank) {
    check.require_bytes("out", out.bytes, in.bytes);
    if (in.base != out.base) check.require_apart(in, out);
  }
  const bool whole = in.bytes <= max_whole_bytes(team);
  if (call.kind == CallKind::all_reduce)
    return (whole ? all_reduce_by_doubling : all_reduce_by_slices)(plan, arrays);
  if (call.kind == CallKind::reduce)
    return (whole ? reduce_by_tree : reduce_by_slices)(plan, arrays, call.rank);
  scan_by_doubling(plan, arrays, call.kind == CallKind::scan);
}

void plan_parts(Schedule& plan, const GroupCall& call, const Arguments& check) {
  const auto in = Region::of(call.in);
  const auto out = Region::of(call.out);
  check.require(in.layout == nullptr && out.layout == nullptr,
                "only send, receive and broadcast take a layout");
  if (call.kind == CallKind::all_to_all) {
    const auto sent = check.cut("in", call.in, call.in_counts);
    const auto received = check.cut("out", call.out, call.out_counts);
    const auto rank = plan.team().rank;
    check.require(sent.bytes(rank) == received.bytes(rank), "it sends {} bytes to itself, but expects {}",
                  sent.bytes(rank), received.bytes(rank));
    check.require_apart(in, out);
    return all_to_all(plan, sent, received);
  }
  const bool gathers = call.kind != CallKind::scatter;
  if (call.kind != CallKind::all_gather && call.rank != plan.team().rank)
    return void(gathers ? plan.send(call.rank, in) : plan.receive(call.rank, out));

  const auto parts =
      gathers ? check.cut("out", call.out, call.out_counts) : check.cut("in", call.in, call.in_counts);
  check.require_part(gathers ? "in" : "out", gathers ? in : out, parts);
  if (call.kind == CallKind::all_gather) return all_gather(plan, in, parts);
  gathers ? gather_at_root(plan, in, parts) : scatter_from_root(plan, parts, out);
}

/// Each rank lends `part(r)` to each rank `r` that `takes`, and borrows from each that `gives`.
void plan_lending(Schedule& plan, auto part, auto gives, auto takes) {
  const auto& team = plan.team();
  for (Rank step = 1; step < team.size() && gives(team.rank); ++step) {
    const auto other = (team.rank + step) % team.size();
    if (takes(other)) plan.send(other, part(other));
  }
  for (const auto other : team.everyone) {
    if (!takes(team.rank) || !gives(other)) continue;
    other == team.rank ? plan.show({part(other).base}, part(other).bytes) : plan.show(plan.borrow_any(other));
  }
  plan.pause();
  plan.await_all();
}

constexpr auto any_of_them = [](Rank) { return true; };

}  // namespace

Parts::Parts(const Region& whole, std::uint64_t element_bytes, Rank ranks, Counts counts)
    : whole_(whole), element_bytes_(element_bytes) {
  if (counts.empty()) {
    each_ = whole.bytes / element_bytes / ranks;
    longer_ = whole.bytes / element_bytes % ranks;
    return;
  }
  offsets_.reserve(ranks + 1);
  offsets_.push_back(0);
  for (const auto count : counts) offsets_.push_back(offsets_.back() + count * element_bytes);
}

void plan_call(Schedule& plan, const GroupCall& call, std::uint16_t declaration) {
  const Arguments check(plan.team(), call.kind);
  if (call.kind != CallKind::receive || call.rank != any_rank) check.require_rank(call.rank);
  plan.begin(signature_of(call, declaration), call.tag, call.reduction, call.in.element_bytes);
  if (call.kind == CallKind::send) {
    check.require(call.tag != any_tag, "`any_tag` is only for receiving");
    plan.send(call.rank, Region::of(call.in));
  } else if (call.kind == CallKind::receive) {
    plan.receive(call.rank, Region::of(call.out));
  } else if (call.kind == CallKind::barrier) {
    all_reduce_by_doubling(plan, {});
  } else if (call.kind == CallKind::broadcast) {
    broadcast(plan, Region::of(call.out), call.rank);
  } else {
    (call.reduction != nullptr ? plan_reduction : plan_parts)(plan, call, check);
  }
  plan.await_all();
}

void plan_loan(Schedule& plan, const GroupCall& call) {
  const Arguments check(plan.team(), call.kind);
  if (call.kind != CallKind::receive || call.rank != any_rank) check.require_rank(call.rank);
  plan.begin({.kind = call.kind, .borrowing = 1, .root_or_counts = call.rank}, call.tag, nullptr,
             call.in.element_bytes);
  const auto whole = [&](Rank) { return Region::of(call.in); };
  const auto is_root = [&](Rank rank) { return rank == call.rank; };
  if (call.kind == CallKind::broadcast) return plan_lending(plan, whole, is_root, any_of_them);
  if (call.kind == CallKind::gather) return plan_lending(plan, whole, any_of_them, is_root);
  if (call.kind == CallKind::all_gather) return plan_lending(plan, whole, any_of_them, any_of_them);
  if (call.kind == CallKind::all_to_all) {
    const auto parts = check.cut("data", call.in, call.in_counts);
    return plan_lending(plan, [&](Rank rank) { return parts[rank]; }, any_of_them, any_of_them);
  }
  plan.show(plan.borrow_any(call.rank));
  plan.pause();
  plan.await_all();
}

void plan_exchange(Schedule& plan, std::span<const ReadMemory> parts) {
  const auto ranks = plan.team().size();
  Arguments(plan.team(), CallKind::all_to_all)
      .require(parts.size() == ranks, "there are {} arrays for {} ranks", parts.size(), ranks);
  plan.begin({.kind = CallKind::all_to_all, .borrowing = 1}, 0, nullptr, parts.front().element_bytes);
  plan_lending(plan, [&](Rank rank) { return Region::of(parts[rank]); }, any_of_them, any_of_them);
}

}  // namespace shoal::groups
