// Measures the allocator on one core, and prints one JSON object a line. Arguments choose the groups:
// rate, single, types, scarce, scale, snapshots, arithmetic.
#include <capnp/message.h>
#include <fmt/format.h>
#include <schema/client.capnp.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <random>
#include <span>
#include <utility>

#include "base/units.hpp"
#include "placement/allocator.hpp"
#include "resources/shares.hpp"

namespace {

using namespace shoal;
using namespace shoal::placement;

/// This thread's processor time, which other programs do not lengthen.
double thread_seconds() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

struct Load {
  std::uint32_t nodes = 4500;
  std::uint32_t jobs = 20'000;
  int extra_types = 0;
  /// Each extra type is on a fifth of the nodes, 1 to 4 units each, and a tenth of the jobs wait for one.
  bool scarce = false;
  bool snapshots = false;
  /// A round takes all the reports that came during the last. At the target rate, these come in 0.1 ms.
  std::uint32_t releases_per_round = 100;

  [[nodiscard]] std::string size() const {
    return fmt::format("{} nodes, {} jobs, {} types", nodes, jobs, 2 + extra_types);
  }
};

/// A full cluster with 100 queues and 500 users, whose jobs never run out of tasks.
class BusyCluster {
 public:
  explicit BusyCluster(const Load& load) : load_(load), allocator_(hundred_queues()) {
    for (std::uint32_t node = 0; node < load.nodes; ++node) add_node();
    for (std::uint32_t job = 0; job < load.jobs; ++job) add_job();
    place();
    seconds_per_placement(running_.size());
  }

  /// Ends random tasks and runs a round, again and again. The clock moves as if tasks took a minute.
  double seconds_per_placement(std::uint64_t placements) {
    const double start = thread_seconds();
    std::uint64_t placed = 0;
    while (placed < placements) {
      for (std::uint32_t count = 0; count < load_.releases_per_round; ++count) {
        std::swap(running_[(random_() >> 32) * running_.size() >> 32], running_.back());
        allocator_.release(running_.back());
        running_.pop_back();
      }
      now_ += Duration(std::chrono::minutes(1)) * load_.releases_per_round / running_.size();
      const std::uint64_t before = std::exchange(placed, placed + place());
      if (placed / 1024 != before / 1024) read_snapshot_if_due(busy_seconds_ + thread_seconds() - start);
    }
    const double seconds = thread_seconds() - start;
    busy_seconds_ += seconds;
    return seconds / static_cast<double>(placed);
  }

 private:
  static ClusterConfig hundred_queues() {
    ClusterConfig config{.queues = {}};
    for (int parent = 0; parent < 10; ++parent) {
      config.queues.push_back({.path = fmt::format("d{}", parent), .guarantee = 0.1});
      for (int leaf = 0; leaf < 10; ++leaf) {
        config.queues.push_back({.path = fmt::format("d{}.t{}", parent, leaf), .guarantee = 0.1});
      }
    }
    return config;
  }

  Amount draw(std::uint64_t choices) { return static_cast<Amount>(random_() % choices); }

  void add_node() {
    NamedResources capacity{{"cpu", 48 * whole_unit}, {"memory", 192 * gib}};
    for (int type = 0; type < load_.extra_types; ++type) {
      const Amount units = !load_.scarce        ? 1000
                           : extras_() % 5 == 0 ? 1 + static_cast<Amount>(extras_() % 4)
                                                : 0;
      capacity[fmt::format("r{}", type)] = units * whole_unit;
    }
    allocator_.add_node("node", capacity, {}, now_);
  }

  void add_job() {
    constexpr std::array<Amount, 4> cores{1, 1, 2, 4};
    NamedResources request{{"cpu", cores[draw(4)] * whole_unit}, {"memory", (1 + draw(16)) * gib}};
    if (!load_.scarce) {
      for (int type = 0; type < load_.extra_types; ++type) request[fmt::format("r{}", type)] = whole_unit;
    } else if (extras_() % 10 == 0) {
      request[fmt::format("r{}", extras_() % load_.extra_types)] = whole_unit;
    }
    const Amount queue = draw(100);
    const JobSpec job{.queue = fmt::format("d{}.t{}", queue / 10, queue % 10),
                      .user = fmt::format("u{}", draw(500))};
    allocator_.set_waiting(allocator_.add_demand(allocator_.add_job(job, now_), {.resources = request}),
                           1U << 30);
  }

  std::size_t place() {
    decisions_.clear();
    allocator_.run_round(now_, decisions_);
    for (const Grant& grant : decisions_.grants) running_.push_back(grant.slot);
    for (const Preemption& preemption : decisions_.preemptions) {
      std::erase(running_, preemption.slot);
      allocator_.release(preemption.slot);
    }
    return decisions_.grants.size();
  }

  /// Every load looks at the time, so that they differ only in the snapshot.
  void read_snapshot_if_due(double now) {
    if (!load_.snapshots || now < next_snapshot_seconds_) return;
    next_snapshot_seconds_ = now + 0.1;
    snapshot_ = allocator_.snapshot();
  }

  Load load_;
  Allocator allocator_;
  std::mt19937_64 random_{1};
  std::mt19937_64 extras_{2};  ///< Apart, so that every load has the same jobs otherwise.
  Decisions decisions_;
  std::vector<SlotId> running_;
  Time now_;
  double busy_seconds_ = 0;
  double next_snapshot_seconds_ = 0;
  std::shared_ptr<const Snapshot> snapshot_;
};

constexpr int trials = 9;
constexpr std::uint64_t placements_per_trial = 200'000;

void print_rate(std::string_view workload, const Load& load, double seconds, std::string_view more = {}) {
  fmt::print(
      R"({{"workload": "{}", "size": "{}", "shoal_seconds": {:.4f}, "placements_per_second": {:.0f}{}}})"
      "\n",
      workload, load.size(), seconds * placements_per_trial, 1 / seconds, more);
  std::fflush(stdout);
}

void measure_rate(std::string_view workload, const Load& load) {
  BusyCluster cluster(load);
  std::vector<double> times(trials);
  for (double& seconds : times) seconds = cluster.seconds_per_placement(placements_per_trial);
  print_rate(workload, load, median(times));
}

/// The two take turns, so that a busy spell falls on both.
void compare(std::string_view workload, const Load& load) {
  BusyCluster base({});
  BusyCluster other(load);
  constexpr int turns = 50;
  constexpr std::uint64_t placements_per_turn = 30'000;
  double base_seconds = 0;
  double seconds = 0;
  for (int turn = 0; turn < turns; ++turn) {
    base_seconds += base.seconds_per_placement(placements_per_turn) / turns;
    seconds += other.seconds_per_placement(placements_per_turn) / turns;
  }
  print_rate(workload, load, seconds, fmt::format(R"(, "time_ratio": {:.3f})", seconds / base_seconds));
}

/// The baseline: amounts stay in Cap'n Proto messages, and a type is found by its name.
class WireResources {
 public:
  explicit WireResources(const NamedResources& named) : WireResources(named.size()) {
    unsigned index = 0;
    for (const auto& [name, amount] : named) set(index++, name, amount);
  }

  [[nodiscard]] bool fits_in(const WireResources& room) const {
    for (const auto entry : amounts_) {
      if (entry.getAmount() > room.of(entry.getName())) return false;
    }
    return true;
  }

  [[nodiscard]] double dominant_share(const WireResources& whole) const {
    double share = 0;
    for (const auto entry : amounts_) {
      share = std::max(
          share, static_cast<double>(entry.getAmount()) / static_cast<double>(whole.of(entry.getName())));
    }
    return share;
  }

  /// In place, which spares it the new message that an immutable value would need.
  void add(const WireResources& other, Amount sign) {
    for (auto entry : builder_)
      entry.setAmount(entry.getAmount() + sign * other.of(entry.getName().asReader()));
  }

 private:
  explicit WireResources(std::size_t types)
      : builder_(message_->initRoot<msg::Node>().initUsed(types)), amounts_(builder_.asReader()) {}

  void set(unsigned index, const std::string& name, Amount amount) {
    builder_[index].setName(name);
    builder_[index].setAmount(amount);
  }

  [[nodiscard]] Amount of(capnp::Text::Reader name) const {
    for (const auto entry : amounts_) {
      if (entry.getName() == name) return entry.getAmount();
    }
    return 0;
  }

  std::unique_ptr<capnp::MallocMessageBuilder> message_ = std::make_unique<capnp::MallocMessageBuilder>(64);
  capnp::List<msg::NamedAmount>::Builder builder_;
  capnp::List<msg::NamedAmount>::Reader amounts_;
};

template <class Step>
double seconds_per_step(std::uint32_t steps, Step step) {
  std::vector<double> times;
  for (int trial = 0; trial < trials; ++trial) {
    const double start = thread_seconds();
    double shares = 0;
    for (std::uint32_t index = 0; index < steps; ++index) shares += step(index);
    if (shares <= 0) std::abort();
    times.push_back((thread_seconds() - start) / steps);
  }
  return median(times);
}

/// One step is a placement's arithmetic on one account: does it fit, charge it, take the share, refund it.
void compare_arithmetic(int extra_types) {
  constexpr std::uint32_t kinds = 64;
  const auto amounts = [&](Amount units) {
    NamedResources named{{"cpu", units * whole_unit}, {"memory", units * gib}};
    for (int type = 0; type < extra_types; ++type) named[fmt::format("r{}", type)] = units * whole_unit;
    return named;
  };
  TypeTable types;
  const Resources capacity = types.enter(amounts(100));
  const WireResources wire_capacity(amounts(100));
  const ShareScale scale(capacity);
  const TypeSet in_use = capacity.types();
  std::vector<Resources> requests;
  std::vector<WireResources> wire_requests;
  for (std::uint32_t kind = 0; kind < kinds; ++kind) {
    requests.push_back(types.enter(amounts(1 + kind)));
    wire_requests.emplace_back(amounts(1 + kind));
  }
  std::vector<Resources> accounts(kinds);
  std::vector<WireResources> wire_accounts;
  wire_accounts.reserve(kinds);
  for (std::uint32_t kind = 0; kind < kinds; ++kind) wire_accounts.emplace_back(amounts(0));

  const double ours = seconds_per_step(2'000'000, [&](std::uint32_t index) {
    const Resources& request = requests[index / kinds % kinds];
    Resources& used = accounts[index % kinds];
    if (!request.fits_in(capacity)) return 0.0;
    used.add(request, in_use);
    const double share = scale.dominant(used);
    used.subtract(request, in_use);
    return share;
  });
  const double theirs = seconds_per_step(50'000, [&](std::uint32_t index) {
    const WireResources& request = wire_requests[index / kinds % kinds];
    WireResources& used = wire_accounts[index % kinds];
    if (!request.fits_in(wire_capacity)) return 0.0;
    used.add(request, 1);
    const double share = used.dominant_share(wire_capacity);
    used.add(request, -1);
    return share;
  });
  fmt::print(R"({{"workload": "resource arithmetic", "size": "{} types", "nanoseconds": {:.1f}, )"
             R"("wire_message_nanoseconds": {:.1f}, "speedup": {:.1f}}})"
             "\n",
             2 + extra_types, ours * 1e9, theirs * 1e9, theirs / ours);
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): a failure may end a benchmark in any way
int main(int argc, char** argv) {
  const std::vector<std::string_view> groups(argv + 1, argv + argc);
  const auto wanted = [&](std::string_view group) {
    return groups.empty() || std::ranges::count(groups, group) > 0;
  };
  if (wanted("rate")) measure_rate("placements", {});
  if (wanted("single")) measure_rate("placements, a round for each release", {.releases_per_round = 1});
  if (wanted("types")) compare("placements, more types", {.extra_types = 6});
  if (wanted("scarce")) compare("placements, scarce types", {.extra_types = 6, .scarce = true});
  if (wanted("scale")) compare("placements, ten times the size", {.nodes = 45'000, .jobs = 200'000});
  if (wanted("snapshots")) compare("placements, ten snapshots a second", {.snapshots = true});
  if (wanted("arithmetic")) {
    compare_arithmetic(0);
    compare_arithmetic(6);
  }
}
