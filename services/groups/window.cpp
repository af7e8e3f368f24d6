#include "shoal/window.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "groups/kernels.hpp"
#include "groups/team.hpp"

namespace shoal {
namespace {

/// What a rank asks of another at the next fence. The bytes of a put or an accumulate follow, in whole words.
struct Order {
  enum class Kind : std::uint8_t { put, get, accumulate };

  Kind kind = Kind::put;
  Reduce how = Reduce::sum;
  Element element;
  std::uint64_t offset_bytes = 0;
  std::uint64_t bytes = 0;

  [[nodiscard]] std::uint64_t data_bytes() const { return kind == Kind::get ? 0 : bytes; }
  [[nodiscard]] std::uint64_t words() const {
    return divide_up(sizeof(Order) + data_bytes(), sizeof(std::uint64_t));
  }
};

}  // namespace

struct UntypedWindow::State {
  struct Target {
    std::uint64_t bytes = 0;
    char* direct = nullptr;  ///< Where it lies in a pool that this rank maps.
    std::vector<groups::Region> gets;
  };

  State(Group its_group, const WriteMemory& its_shown)
      : group(std::move(its_group)),
        shown(its_shown),
        id(team.ledger.calls()),
        targets(group.size()),
        orders(group.size(), {id}) {}

  ~State() {
    if (!unfenced) return;
    team.engine->end(std::make_exception_ptr(
        Error(Fault::failed, fmt::format("rank {} dropped a window with no fence after its last use",
                                         team.gang_rank(group.rank())))));
  }

  Target& target(Rank rank) {
    if (rank >= targets.size())
      fail(Fault::invalid, "there is no rank {} in a window of {} ranks", rank, targets.size());
    return targets[rank];
  }

  /// Checks an access, and returns its offset in bytes.
  std::uint64_t reach(Rank rank, std::uint64_t offset, std::uint64_t bytes) {
    const auto size = target(rank).bytes / shown.element_bytes;
    const auto count = bytes / shown.element_bytes;
    if (offset > size || count > size - offset) {
      fail(Fault::invalid, "rank {} reaches for {} elements from {} on, but the window of rank {} has {}",
           team.gang_rank(group.rank()), count, offset, team.gang_rank(rank), size);
    }
    unfenced = true;
    return offset * shown.element_bytes;
  }

  void add(Rank rank, const Order& order, const void* data) {
    auto& words = orders[rank];
    words.resize(words.size() + order.words());
    const auto record =
        groups::Region::of(&words[words.size() - order.words()], sizeof order + order.data_bytes());
    record.write(0, {reinterpret_cast<const char*>(&order), sizeof order});
    record.write(sizeof order, {static_cast<const char*>(data), order.data_bytes()});
  }

  /// Ranks that fence different windows, or borrow while others fence, get each other's messages.
  void require_same_window(bool holds, Rank from) const {
    if (holds) return;
    team.engine->fail_gang(fmt::format("ranks {} and {} disagree on a fence: they are not at the same window",
                                       team.gang_rank(std::min(from, group.rank())),
                                       team.gang_rank(std::max(from, group.rank()))));
  }

  void carry_out(Rank from, std::span<const std::uint64_t> words, std::vector<char>& answers) const {
    require_same_window(!words.empty() && words.front() == id, from);
    words = words.subspan(1);
    for (Order order; !words.empty(); words = words.subspan(order.words())) {
      require_same_window(words.size_bytes() >= sizeof order, from);
      std::memcpy(static_cast<void*>(&order), words.data(), sizeof order);
      require_same_window(order.offset_bytes <= shown.bytes &&
                              order.bytes <= shown.bytes - order.offset_bytes &&
                              order.words() <= words.size(),
                          from);
      const auto* data = reinterpret_cast<const char*>(words.data()) + sizeof order;
      char* own = static_cast<char*>(shown.data) + order.offset_bytes;
      if (order.kind == Order::Kind::get) {
        answers.insert(answers.end(), own, own + order.bytes);
      } else if (order.kind == Order::Kind::put) {
        std::copy_n(data, order.bytes, own);
      } else {
        Reduction::built_in(order.how, order.element)
            .combine(own, data, own, order.bytes / order.element.bytes);
      }
    }
  }

  Group group;
  const groups::Team& team = group.team();
  WriteMemory shown;
  std::uint64_t id;  ///< The number of the collective call that made it.
  std::vector<Target> targets;
  std::vector<std::vector<std::uint64_t>> orders;  ///< Each list starts with the id.
  bool any_in_pool = false;
  bool unfenced = false;
};

UntypedWindow::UntypedWindow(const Group& group, WriteMemory shown, std::optional<Element> number)
    : state_(std::make_unique<State>(group, shown)) {
  struct Shown {
    std::uint64_t bytes;
    std::uint64_t element_bytes;
    std::uint64_t pool_offset;
    std::optional<Element> number;

    [[nodiscard]] std::string describe() const {
      return number ? groups::describe_number(*number) : fmt::format("{}-byte values", element_bytes);
    }
  };
  constexpr auto not_in_pool = ~std::uint64_t{0};
  const auto& team = group.team();
  auto& engine = *team.engine;
  const Shown own{shown.bytes, shown.element_bytes,
                  engine.room().pool->offset_of(groups::Region::of(shown)).value_or(not_in_pool), number};
  std::vector<Shown> all(group.size());
  group.all_gather(one(own), all);
  for (Rank rank = 0; rank < group.size(); ++rank) {
    if (all[rank].element_bytes != all[0].element_bytes || all[rank].number != all[0].number) {
      engine.fail_gang(
          fmt::format("ranks {0} and {1} disagree on a window: rank {0} shows {2}, and rank {1} shows {3}",
                      team.gang_rank(0), team.gang_rank(rank), all[0].describe(), all[rank].describe()));
    }
    const auto pool = engine.peer(team.gang_rank(rank)).pool();
    state_->targets[rank].bytes = all[rank].bytes;
    state_->any_in_pool |= all[rank].pool_offset != not_in_pool;
    if (all[rank].pool_offset < pool.size() && all[rank].bytes <= pool.size() - all[rank].pool_offset)
      state_->targets[rank].direct = pool.data() + all[rank].pool_offset;
  }
  state_->targets[group.rank()].direct = static_cast<char*>(shown.data);
}

UntypedWindow::UntypedWindow(UntypedWindow&& other) noexcept = default;
UntypedWindow& UntypedWindow::operator=(UntypedWindow&& other) noexcept = default;
UntypedWindow::~UntypedWindow() = default;

std::uint64_t UntypedWindow::size(Rank rank) const {
  return state_->target(rank).bytes / state_->shown.element_bytes;
}

void UntypedWindow::put(ReadMemory data, Rank target, std::uint64_t offset) {
  const auto at = state_->reach(target, offset, data.bytes);
  if (data.bytes == 0) return;
  if (char* direct = state_->targets[target].direct)
    return void(std::memmove(direct + at, data.data, data.bytes));
  state_->add(target, {.kind = Order::Kind::put, .offset_bytes = at, .bytes = data.bytes}, data.data);
}

void UntypedWindow::get(WriteMemory into, Rank target, std::uint64_t offset) {
  const auto at = state_->reach(target, offset, into.bytes);
  if (into.bytes == 0) return;
  if (const char* direct = state_->targets[target].direct)
    return void(std::memmove(into.data, direct + at, into.bytes));
  state_->add(target, {.kind = Order::Kind::get, .offset_bytes = at, .bytes = into.bytes}, nullptr);
  state_->targets[target].gets.push_back(groups::Region::of(into));
}

void UntypedWindow::accumulate(ReadMemory data, Rank target, std::uint64_t offset, Reduce how,
                               Element element) {
  Reduction::built_in(how, element);  // So that a wrong one is refused here, and not at the target.
  state_->add(target,
              {Order::Kind::accumulate, how, element, state_->reach(target, offset, data.bytes), data.bytes},
              data.data);
}

void UntypedWindow::fence() {
  auto& state = *state_;
  std::vector<std::vector<char>> answers(state.group.size());
  auto orders = state.group.borrow_exchange(state.orders);
  for (Rank rank = 0; rank < answers.size(); ++rank) state.carry_out(rank, orders[rank], answers[rank]);
  orders.release();
  for (auto& words : state.orders) words.resize(1);
  state.unfenced = false;

  // Even empty answers matter: they tell that their rank has carried out all orders.
  auto answered = state.group.borrow_exchange(answers);
  for (Rank rank = 0; rank < answers.size(); ++rank) {
    auto bytes = answered[rank];
    for (const auto& into : std::exchange(state.targets[rank].gets, {})) {
      state.require_same_window(into.bytes <= bytes.size(), rank);
      into.write(0, bytes.first(into.bytes));
      bytes = bytes.subspan(into.bytes);
    }
  }
  answered.release();
  // A get may land in its rank's own window, which neighbors read directly as soon as they return.
  if (state.any_in_pool) state.group.barrier();
}

}  // namespace shoal
