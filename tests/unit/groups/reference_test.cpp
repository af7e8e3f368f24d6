// Every collective against a serial reference, at each number of ranks and on each transport.
#include <bit>
#include <numeric>

#include "gangs.hpp"

namespace shoal::test {
namespace {

using Doubles = std::vector<double>;
using Words = std::vector<std::uint64_t>;

/// The order of reduction, as the documentation gives it.
template <class Value>
std::vector<Value> reduce_serially(std::span<const std::vector<Value>> arrays, auto combine) {
  if (arrays.size() == 1) return arrays.front();
  const auto half = std::bit_floor(arrays.size() - 1);
  auto left = reduce_serially(arrays.first(half), combine);
  std::ranges::transform(left, reduce_serially(arrays.subspan(half), combine), left.begin(), combine);
  return left;
}

/// Neither commutes nor associates, so any other order or grouping shows. Its size is no power of two.
struct Trace {
  std::array<std::uint32_t, 3> words;
};
Trace combine_traces(const Trace& left, const Trace& right) {
  return {{left.words[0] * 31 + right.words[0] * 17, left.words[1] - 3 * right.words[2],
           left.words[2] ^ right.words[1] >> 1}};
}

/// Each rank's input and all answers, for one size.
struct Reference {
  Reference(Rank size, std::size_t its_count) : count(its_count) {
    for (Rank rank = 0; rank < size; ++rank) {
      words.push_back(noise_array(rank, count));
      auto& own_doubles = doubles.emplace_back();
      auto& own_traces = traces.emplace_back();
      for (const auto word : words.back()) {
        // Magnitudes far apart, so that sums in another order round otherwise.
        own_doubles.push_back(static_cast<double>(static_cast<std::int32_t>(word)) /
                              static_cast<double>(1 + (word >> (32 + word % 32))));
        own_traces.push_back(
            {{static_cast<std::uint32_t>(word), static_cast<std::uint32_t>(word >> 32), rank}});
      }
      prefix_sums.push_back(reduce_serially<double>(doubles, std::plus()));
    }
    traced = reduce_serially<Trace>(traces, combine_traces);
  }

  std::size_t count;
  std::vector<Words> words;
  std::vector<Doubles> doubles;
  std::vector<Doubles> prefix_sums;
  std::vector<std::vector<Trace>> traces;
  std::vector<Trace> traced;
};

template <class Value>
std::vector<Value> slice_of(const std::vector<Value>& whole, const Words& counts, Rank rank) {
  const auto part =
      std::span(whole).subspan(std::reduce(counts.begin(), counts.begin() + rank), counts[rank]);
  return {part.begin(), part.end()};
}

/// One rank's run of all collectives, for one size and kind of memory.
class Round {
 public:
  Round(const Group& group, const Reference& reference, bool in_pool, bool uneven)
      : group_(group),
        reference_(reference),
        in_pool_(in_pool),
        uneven_(uneven),
        rank_(group.rank()),
        size_(group.size()),
        root_(static_cast<Rank>(noise(reference.count, in_pool + 2 * uneven) % size_)) {}

  void check_all() const {
    check_reductions();
    check_scans();
    check_reduce_scatter();
    check_broadcast();
    check_gathers_and_scatter();
    check_all_to_all();
    group_.barrier();
  }

 private:
  template <class Value>
  Array<Value> array(const std::vector<Value>& values) const {
    return {group_, in_pool_, values};
  }

  void check(const auto& got, const auto& wanted, std::string_view call) const {
    if (same_bits(got, wanted)) return;
    expect(false, fmt::format("{} on rank {}, of {} elements, root {}, pool {}, uneven {}", call, rank_,
                              reference_.count, root_, in_pool_, uneven_));
  }

  /// They add up to at most the reference's count. Some are 0 if they are uneven.
  [[nodiscard]] Words counts(std::uint64_t seed) const {
    Words made(size_, reference_.count / size_);
    for (Rank rank = 0; rank < size_ && uneven_; ++rank)
      made[rank] = made[rank] * (noise(seed, rank) % 4) / 3;
    return made;
  }
  [[nodiscard]] Counts given(const Words& counts) const { return uneven_ ? Counts(counts) : Counts(); }

  void check_reductions() const {
    const auto& sum = reference_.prefix_sums.back();
    const auto in = array(reference_.doubles[rank_]);
    const auto out = array(Doubles(reference_.count));
    group_.reduce(in, rank_ == root_ ? out.span() : std::span<double>(), Reduce::sum, root_);
    if (rank_ == root_) check(out, sum, "reduce");
    std::ranges::fill(out.span(), 0);
    group_.all_reduce(in, out, Reduce::sum);
    check(out, sum, "all_reduce");
    check(in, reference_.doubles[rank_], "the input of all_reduce");
    group_.reduce(in, in, Reduce::sum, root_);
    check(in, rank_ == root_ ? sum : reference_.doubles[rank_], "reduce in place");

    const auto traces = array(reference_.traces[rank_]);
    group_.all_reduce(traces, combine_traces);
    check(traces, reference_.traced, "all_reduce in place with a function");

    const Array own(group_, in_pool_ == (rank_ % 2 == 0), reference_.doubles[rank_]);
    const auto result = rank_ % 3 == 2 ? out.span() : own.span();
    std::ranges::fill(out.span(), 0);
    group_.all_reduce(own, result, Reduce::sum);
    check(result, sum, "all_reduce where ranks differ in their kind of memory, and in working in place");
  }

  void check_scans() const {
    const auto& own = reference_.doubles[rank_];
    const auto in = array(own);
    const auto other = array(own);
    // In place in every other round.
    const auto out = uneven_ ? in.span() : other.span();
    group_.scan(in, out, Reduce::sum);
    check(out, reference_.prefix_sums[rank_], "scan");
    std::ranges::copy(own, out.begin());
    group_.exclusive_scan(in, out, Reduce::sum);
    check(out, rank_ == 0 ? own : reference_.prefix_sums[rank_ - 1], "exclusive_scan");
  }

  void check_reduce_scatter() const {
    const auto parts = counts(1);
    const auto in = array(reference_.doubles[rank_]);
    const auto out = array(Doubles(parts[rank_]));
    group_.reduce_scatter(in.span().first(std::reduce(parts.begin(), parts.end())), out, Reduce::sum,
                          given(parts));
    check(out, slice_of(reference_.prefix_sums.back(), parts, rank_), "reduce_scatter");
  }

  void check_broadcast() const {
    const auto data = array(reference_.words[rank_]);
    check(*group_.borrow_broadcast(data, root_), reference_.words[root_], "borrow_broadcast");
    group_.broadcast(data, root_);
    check(data, reference_.words[root_], "broadcast");
  }

  void check_gathers_and_scatter() const {
    const auto parts = counts(2);
    auto whole = reference_.words[0];
    whole.resize(std::reduce(parts.begin(), parts.end()));
    const auto own = slice_of(whole, parts, rank_);
    const auto part = array(own);
    const auto all = array(Words(whole.size()));

    group_.gather(part, all, root_, given(parts));
    check(all, rank_ == root_ ? whole : Words(whole.size()), "gather");
    std::ranges::fill(part.span(), 0);
    group_.scatter(all, part, root_, given(parts));
    check(part, own, "scatter");
    std::ranges::fill(all.span(), 0);
    group_.all_gather(part, all, given(parts));
    check(all, whole, "all_gather");
    check(group_.borrow_all_gather(part).joined(), whole, "borrow_all_gather");
    check(group_.borrow_gather(part, root_).joined(), rank_ == root_ ? whole : Words(), "borrow_gather");
  }

  void check_all_to_all() const {
    const auto sent = counts(10 + rank_);
    Words received;
    Words wanted;
    for (Rank from = 0; from < size_; ++from) {
      const auto part = slice_of(reference_.words[from], counts(10 + from), rank_);
      received.push_back(part.size());
      wanted.insert(wanted.end(), part.begin(), part.end());
    }
    const auto source = array(reference_.words[rank_]);
    const auto in = source.span().first(std::reduce(sent.begin(), sent.end()));
    const auto out = array(Words(wanted.size()));
    group_.all_to_all(in, out, given(sent), given(received));
    check(out, wanted, "all_to_all");
    check(group_.borrow_all_to_all(in, given(sent)).joined(), wanted, "borrow_all_to_all");

    std::vector<Words> arrays(size_);
    for (Rank to = 0; to < size_; ++to) arrays[to] = slice_of(reference_.words[rank_], sent, to);
    check(group_.borrow_exchange(arrays).joined(), wanted, "borrow_exchange");
  }

  const Group& group_;
  const Reference& reference_;
  bool in_pool_;
  bool uneven_;
  Rank rank_;
  Rank size_;
  Rank root_;
};

TEST_CASE(
    "every collective matches a serial reference bit for bit, at 1 to 9 and 16 ranks on each transport") {
  for (const Rank size : {1, 2, 3, 4, 5, 6, 7, 8, 9, 16}) {
    // From nothing, through messages in a header and eager ones, to several rounds of rendezvous.
    std::vector<Reference> references;
    for (const std::size_t count : {0, 1, 100, 3001, 140'001}) references.emplace_back(size, count);
    on_each_transport(size, [&](Group& group) {
      for (const auto& reference : references) {
        const bool odd = (size + reference.count) % 2 == 1;
        Round(group, reference, false, odd).check_all();
        Round(group, reference, true, !odd).check_all();
      }
    });
  }
}

TEST_CASE("the reference's sums depend on their order") {
  const Reference reference(4, 100);
  auto in_a_row = reference.prefix_sums[2];
  std::ranges::transform(in_a_row, reference.doubles[3], in_a_row.begin(), std::plus());
  CHECK_FALSE(same_bits(in_a_row, reference.prefix_sums[3]));
}

TEST_CASE("subgroups run every collective at the same time, in the order of their keys") {
  const std::array references{Reference(4, 3001), Reference(3, 3001)};
  on_each_transport(7, [&](Group& world) {
    const auto half = world.split(world.rank() % 2, -static_cast<std::int64_t>(world.rank()));
    expect(half.rank() == (6 - world.rank()) / 2, "the rank in a subgroup");
    Round(half, references[world.rank() % 2], true, true).check_all();

    const auto pair = half.split(half.rank() / 2);
    auto count = 1;
    auto counting = world.start().all_reduce(one(count), Reduce::sum);
    expect(pair.reduced(1U, Reduce::sum) == (world.rank() == 1 ? 1 : 2), "the size of a subgroup's subgroup");
    counting.wait();
    expect(count == 7, "a collective of the world beside a subgroup's");
  });
}

template <class Number>
void check_built_in_reductions(const Group& group) {
  constexpr std::size_t count = 67;
  const auto values = [&](Rank rank) {
    std::vector<Number> made(count);
    for (std::size_t i = 0; i < count; ++i)
      made[i] = static_cast<Number>(static_cast<int>(noise(rank, i) % 256) - 128);
    return made;
  };
  const auto check = [&](Reduce how, auto combine) {
    auto own = values(group.rank());
    group.all_reduce(own, how);
    const std::array all{values(0), values(1), values(2)};
    const auto wanted =
        reduce_serially<Number>(all, [&](Number a, Number b) { return static_cast<Number>(combine(a, b)); });
    expect(own == wanted, fmt::format("reduction {} of {} bytes", static_cast<int>(how), sizeof(Number)));
  };
  using Wide = std::conditional_t<std::is_integral_v<Number>, std::uint64_t, Number>;
  check(Reduce::sum, std::plus<Wide>());
  check(Reduce::product, std::multiplies<Wide>());
  check(Reduce::min, std::ranges::min);
  check(Reduce::max, std::ranges::max);
  if constexpr (std::is_integral_v<Number>) {
    check(Reduce::bit_and, std::bit_and());
    check(Reduce::bit_or, std::bit_or());
    check(Reduce::bit_xor, std::bit_xor());
  }
}

TEST_CASE("each built-in reduction works on each type of number") {
  CHECK_NOTHROW(run_ranks(3, [](Group& group) {
    [&]<class... Numbers>(Numbers...) { (check_built_in_reductions<Numbers>(group), ...); }(
        std::int8_t{}, std::uint8_t{}, std::int16_t{}, std::uint16_t{}, 0, 0U, 0L, 0UL, 0.0F, 0.0);
    expect(group.reduced(group.rank() == 1, Reduce::max) && !group.reduced(group.rank() != 1, Reduce::min),
           "any and all");
  }));
}

}  // namespace
}  // namespace shoal::test
