#pragma once

#include <algorithm>
#include <array>
#include <functional>

#include "rig.hpp"

namespace shoal::placement {

/// The rules of docs/scheduling.md for tasks that fit, with everything worked out afresh for each question.
class Reference {
 public:
  struct Job {
    Work work;
    std::uint32_t waiting = 0;
    std::vector<NodeId> running;
  };

  ClusterConfig config;
  std::map<NodeId, NamedResources> nodes;
  std::map<DemandId, Job> jobs;

  /// Those whose task may go next. There are several where shares are equal.
  [[nodiscard]] std::vector<DemandId> next(const std::string& queue = "") const {
    struct Offer {
      DemandId job;
      double rank;
    };
    std::vector<Offer> offers;
    double bar = 1e300;
    bool leaf = true;
    for (const QueueConfig& child : config.queues) {
      if (parent_path(child.path) != queue) continue;
      leaf = false;
      std::optional<double> worst;
      for (const DemandId job : next(child.path)) {
        offers.push_back({job, rank(child, jobs.at(job).work.each)});
        worst = std::max(worst.value_or(0), offers.back().rank);
      }
      bar = std::min(bar, worst.value_or(bar));
    }
    if (leaf) return next_in_leaf(queue);
    std::vector<DemandId> chosen;
    for (const Offer& offer : offers) {
      if (offer.rank <= bar + tolerance) chosen.push_back(offer.job);
    }
    return chosen;
  }

  [[nodiscard]] bool fits_on(NodeId node, const NamedResources& request) const {
    NamedResources free = nodes.at(node);
    for (const auto& [id, job] : jobs) {
      for (const auto& [name, amount] : job.work.each)
        free[name] -= amount * std::ranges::count(job.running, node);
    }
    return std::ranges::all_of(request, [&](const auto& need) { return need.second <= free[need.first]; });
  }

  [[nodiscard]] bool keeps_maximums(const Work& work) const {
    for (const QueueConfig& queue : config.queues) {
      const double max = of_cluster(queue, &QueueConfig::max);
      if (!is_below(work.queue, queue.path) || max == 1) continue;
      for (const auto& [name, amount] : work.each) {
        const double more = static_cast<double>(amount) / capacity(name);
        if (share(name, in(queue.path)) + more > max + tolerance) return false;
      }
    }
    return true;
  }

 private:
  using Selection = std::function<bool(const Job&)>;
  static constexpr double tolerance = 1e-6;

  static bool is_below(const std::string& leaf, const std::string& queue) {
    return (leaf + '.').starts_with(queue + '.');
  }

  static Selection in(const std::string& queue) {
    return [=](const Job& job) { return is_below(job.work.queue, queue); };
  }

  [[nodiscard]] double of_cluster(const QueueConfig& queue, double QueueConfig::* part) const {
    double product = 1;
    for (const QueueConfig& above : config.queues)
      product *= is_below(queue.path, above.path) ? above.*part : 1;
    return product;
  }

  [[nodiscard]] double capacity(const std::string& type) const {
    Amount total = 0;
    for (const auto& [id, node] : nodes) total += node.contains(type) ? node.at(type) : 0;
    return static_cast<double>(total);
  }

  [[nodiscard]] double share(const std::string& type, const Selection& counts) const {
    Amount total = 0;
    for (const auto& [id, job] : jobs) {
      if (job.work.each.contains(type) && counts(job))
        total += job.work.each.at(type) * std::ssize(job.running);
    }
    return total == 0 ? 0 : static_cast<double>(total) / capacity(type);
  }

  [[nodiscard]] double dominant_share(const Selection& counts,
                                      const NamedResources& types = units(1, 1, 1)) const {
    double largest = 0;
    for (const auto& [type, amount] : types) largest = std::max(largest, share(type, counts));
    return largest;
  }

  /// Below 1 for a queue under its guarantee.
  [[nodiscard]] double rank(const QueueConfig& queue, const NamedResources& request) const {
    const double used = dominant_share(in(queue.path), request);
    const double guarantee = of_cluster(queue, &QueueConfig::guarantee);
    return used < guarantee - 1e-9 ? used / guarantee : 1 + (used - guarantee) / queue.weight;
  }

  [[nodiscard]] std::vector<DemandId> next_in_leaf(const std::string& queue) const {
    std::vector<DemandId> chosen;
    for (const auto& [id, job] : jobs) {
      if (job.work.queue != queue || job.waiting == 0 || !keeps_maximums(job.work)) continue;
      const NamedResources& request = job.work.each;
      if (std::ranges::any_of(nodes, [&](auto& node) { return fits_on(node.first, request); }))
        chosen.push_back(id);
    }
    // Drops each job that one of its rivals beats.
    const auto keep_least = [&](auto measure, bool within_user) {
      std::erase_if(chosen, [&, rivals = chosen](DemandId id) {
        return std::ranges::any_of(rivals, [&](DemandId rival) {
          return (!within_user || jobs.at(rival).work.user == jobs.at(id).work.user) &&
                 measure(rival) < measure(id) - tolerance;
        });
      });
    };
    keep_least([&](DemandId id) { return -jobs.at(id).work.priority; }, false);
    if (std::ranges::find(config.queues, queue, &QueueConfig::path)->policy == QueuePolicy::fifo) {
      keep_least([](DemandId id) { return raw(id); }, false);
      return chosen;
    }
    keep_least(
        [&](DemandId id) {
          const Work& own = jobs.at(id).work;
          return dominant_share([&](const Job& job) {
            return job.work.queue == queue && job.work.user == own.user && job.work.priority == own.priority;
          });
        },
        false);
    keep_least(
        [&](DemandId id) { return dominant_share([&](const Job& job) { return &job == &jobs.at(id); }); },
        true);
    return chosen;
  }
};

}  // namespace shoal::placement
