#include "placement/explain.hpp"

#include <fmt/format.h>

#include <bit>

#include "base/counted.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "placement/lending.hpp"
#include "placement/preemption.hpp"

namespace shoal::placement {
namespace {

std::string describe_labels(Labels labels) {
  labels.erase(std::string(account_label));
  std::vector<std::string> pairs;
  for (const auto& [key, value] : labels) pairs.push_back(quote(fmt::format("{}={}", key, value)));
  return fmt::format("the label{} {}", labels.size() == 1 ? "" : "s", fmt::join(pairs, ", "));
}

/// Such as `has the label "disk=ssd"`.
std::string describe_eligibility(const Labels& labels) {
  if (!labels.contains(std::string(account_label))) return "has " + describe_labels(labels);
  return labels.size() == 1 ? "that takes work can run the user's tasks"
                            : "that can run the user's tasks has " + describe_labels(labels);
}

/// Such as `cpu and gpu`.
std::string describe_types(const Ledger& ledger, TypeSet types) {
  std::vector<std::string_view> names;
  for (; types != 0; types &= types - 1) names.emplace_back(ledger.types.names()[std::countr_zero(types)]);
  return fmt::format("{}", fmt::join(names, " and "));
}

/// Such as `cpu 2, gpu 0`.
std::string describe_amounts(const Ledger& ledger, const Resources& resources, TypeSet types) {
  NamedResources named;
  for (; types != 0; types &= types - 1) {
    const auto type = static_cast<ResourceType>(std::countr_zero(types));
    named[ledger.types.names()[type]] = std::max<Amount>(resources[type], 0);
  }
  return format_resources(named);
}

/// The nodes that take work and have the labels.
std::vector<const Node*> eligible_nodes(const Ledger& ledger, const Labels& labels) {
  std::vector<const Node*> nodes;
  ledger.nodes.all().each([&](NodeId, const Node& node) {
    if (!node.draining && has_labels(node.labels, labels)) nodes.push_back(&node);
  });
  return nodes;
}

std::uint64_t tasks_fitting(std::span<const Node* const> nodes, Resources Node::* room,
                            const Resources& request, std::uint32_t limit) {
  std::uint64_t tasks = 0;
  for (const Node* node : nodes) tasks += times_fitting(request, node->*room, limit);
  return tasks;
}

std::string describe_maximum(const Ledger& ledger, const Demand& demand, const Queue& queue) {
  const Resources size = demand.shape->request * demand.batch();
  const std::string name = quote(queue.config.path);
  if (auto reason = why_above_maximum(ledger, *demand.queue, size)) return std::move(*reason);
  const TypeSet types = size.beyond(queue.max - queue.used) & demand.shape->types;
  if (types == 0) {
    return fmt::format(
        "what is left below the maximum of queue {} is reserved for another request; it can start after "
        "that one, or if the queue's `max` is raised",
        name);
  }
  return fmt::format(
      "queue {} uses {} of its maximum of {}; it can start when tasks in that queue end, or if "
      "the queue's `max` is raised",
      name, describe_amounts(ledger, queue.used, types), describe_amounts(ledger, queue.max, types));
}

std::string describe_shortage(const Ledger& ledger, const Demand& demand) {
  const Resources& request = demand.shape->request;
  auto nodes = eligible_nodes(ledger, demand.shape->key->labels);
  std::erase_if(nodes, [&](const Node* node) { return !request.fits_in(node->capacity); });
  const std::uint64_t fitting = tasks_fitting(nodes, &Node::free, request, demand.batch());
  if (fitting >= demand.batch()) {
    return "the free room is reserved for a larger request; a `time_limit` that ends before that one starts "
           "would let it use the gap";
  }

  Resources most_free;
  TypeSet lacking_somewhere = 0;
  for (const Node* node : nodes) {
    most_free = max(most_free, node->free);
    lacking_somewhere |=
        request.beyond(max(node->free - request * times_fitting(request, node->free, ~0U), {}));
  }
  if (fitting > 0) {
    return fmt::format("a gang starts whole, and the free {} is enough for {} of its {} tasks",
                       describe_types(ledger, lacking_somewhere), fitting, demand.batch());
  }
  if (const TypeSet lacking = request.beyond(most_free)) {
    return fmt::format("{} is short: each task needs {}, and the most that a suitable worker has free is {}",
                       describe_types(ledger, lacking), describe_amounts(ledger, request, lacking),
                       describe_amounts(ledger, most_free, lacking));
  }
  return fmt::format("no one worker has {} free together",
                     describe_amounts(ledger, request, lacking_somewhere));
}

std::string describe_reservation(const Ledger& ledger, const Reservation& reservation) {
  const std::string where = reservation.nodes.size() == 1
                                ? "worker " + quote(ledger.nodes[reservation.nodes[0]].name)
                                : counted(reservation.nodes.size(), "worker");
  if (reservation.urgent) return fmt::format("tasks of other queues are being stopped for it on {}", where);
  if (!reservation.start) {
    return fmt::format("room is reserved for it on {}, and it starts when enough tasks there end", where);
  }
  return fmt::format("room is reserved for it on {}, and will be free within {}", where,
                     format_duration(std::max(*reservation.start - ledger.now, Duration{})));
}

/// What its queue's guarantee does for the demand, if anything.
std::optional<std::string> describe_guarantee(const Ledger& ledger, const Demand& demand) {
  const Queue& queue = *demand.queue;
  if (!queue.starved_since) return {};
  const Reclaim reclaim = foresee_reclaim(ledger, demand);
  if (reclaim == Reclaim::no_victims) {
    return fmt::format(
        "queue {} is under its guarantee, but the tasks in its way may not be stopped now, as with "
        "`rerun = false`; it starts as they end",
        quote(queue.config.path));
  }
  const Duration left = *queue.starved_since + ledger.config.preempt_after - ledger.now;
  if (reclaim == Reclaim::not_owed || left <= Duration{}) return {};
  return fmt::format("queue {} is under its guarantee, so what it has lent is taken back within {}",
                     quote(queue.config.path), format_duration(left));
}

std::string describe_prospect(const Ledger& ledger, const Reservations& reservations, const Demand& demand) {
  const Queue& queue = *demand.queue;
  const auto own = std::ranges::find(reservations.all(), &demand, &Reservation::demand);
  const bool has_own = own != reservations.all().end();
  if (has_own && own->urgent) return describe_reservation(ledger, *own);
  if (auto prospect = describe_guarantee(ledger, demand)) return std::move(*prospect);
  if (has_own) return describe_reservation(ledger, *own);
  if (lending_for(ledger, demand) == Lending::refused) {
    return fmt::format(
        "queue {} has had to give room back, and this would take it from a guarantee again; it starts as "
        "tasks "
        "end, or sooner if the queue's `guarantee` is raised",
        quote(queue.config.path));
  }

  const ShapeSet shapes = ledger.nodes.possible_shapes();
  const auto competes = [&](const Demand& other) {
    return (other.shape->types & demand.shape->types) != 0 && ledger.nodes.is_possible(*other.shape);
  };
  if (ledger.tree.first_above(*demand.job, shapes, competes) != nullptr) {
    return fmt::format("jobs with a priority above {} go first in queue {}", demand.job->spec.priority,
                       quote(queue.config.path));
  }
  if (queue.waiting_users > 1 && ledger.tree.over_user_limit(demand)) {
    return fmt::format("user {} has a full share of queue {}, so its other users go first",
                       quote(demand.job->spec.user), quote(queue.config.path));
  }
  const auto is_older = [&](const Demand& other) {
    return other.job->parent == demand.job->parent && other.job->arrival < demand.job->arrival &&
           competes(other);
  };
  if (queue.config.policy == QueuePolicy::fifo) {
    if (const Demand* const older = ledger.tree.first_in(queue, shapes, is_older, Maximums::ignored)) {
      return fmt::format(
          "queue {} is FIFO, so the older job {} goes first; a higher `priority` would pass it",
          quote(queue.config.path), older->job->spec.name);
    }
  }
  return "it starts in its turn as running tasks end, or sooner with more workers or a smaller request";
}

std::string why_waiting(const Ledger& ledger, const Reservations& reservations, const Demand& demand) {
  const Job& job = *demand.job;
  const ShapeKey& key = *demand.shape->key;
  if (const auto reason = why_impossible(ledger, key.resources, key.labels, demand.batch())) {
    return *reason + "; it starts when a worker that can hold it joins";
  }
  if (job.held) {
    return fmt::format("user {} has {} in queue {}, which is its `user_max_jobs`; it starts when one ends",
                       quote(job.spec.user), counted(job.member->running_jobs, "running job"),
                       quote(job.queue->config.path));
  }
  if (const Queue* const queue = FairTree::capping(demand)) return describe_maximum(ledger, demand, *queue);
  return describe_shortage(ledger, demand) + "; " + describe_prospect(ledger, reservations, demand);
}

}  // namespace

std::optional<std::string> why_impossible(const Ledger& ledger, const NamedResources& resources,
                                          const Labels& labels, std::uint32_t tasks) {
  if (ledger.nodes.all().size() == 0) return "the cluster has no workers";
  const auto nodes = eligible_nodes(ledger, labels);
  if (nodes.empty()) {
    if (eligible_nodes(ledger, {}).empty()) return "every worker is draining";
    return "no worker " + describe_eligibility(labels);
  }

  const std::string worker = labels.size() == labels.count(std::string(account_label))
                                 ? "worker"
                                 : "worker with " + describe_labels(labels);
  Resources largest;
  for (const Node* node : nodes) largest = max(largest, node->capacity);
  for (const auto& [name, amount] : resources) {
    const auto type = ledger.types.find(name);
    const Amount most = type ? largest[*type] : 0;
    if (amount <= most) continue;
    const std::string need = fmt::format("each task needs {} {}", name, format_amount(name, amount));
    if (most > 0)
      return fmt::format("{}, and no {} has more than {}", need, worker, format_amount(name, most));
    const std::string hint = type ? "" : suggest(name, ledger.types.names());
    return fmt::format("{}, and no {} has any {}{}", need, worker, name,
                       hint.ends_with('?') ? fmt::format(" ({})", hint.substr(2)) : "");
  }

  const std::uint64_t fitting = tasks_fitting(nodes, &Node::capacity, *ledger.types.lookup(resources), tasks);
  if (fitting >= tasks) return {};
  if (fitting == 0) return fmt::format("no one {} has {} together", worker, format_resources(resources));
  return fmt::format(
      "a gang of {} tasks, each with {}, must start together, and the workers can hold only {}", tasks,
      format_resources(resources), fitting);
}

std::optional<std::string> why_above_maximum(const Ledger& ledger, const Queue& leaf, const Resources& size) {
  for (const Queue* queue = &leaf; queue->capped; queue = queue->above()) {
    const TypeSet types = size.beyond(queue->max);
    if (types == 0 || queue->config.max >= 1) continue;
    return fmt::format(
        "it needs {}, and the maximum of queue {} is {}; raise that queue's `max` or add workers",
        describe_amounts(ledger, size, types), quote(queue->config.path),
        describe_amounts(ledger, queue->max, types));
  }
  return {};
}

std::string explain(const Ledger& ledger, const Reservations& reservations, const Job& job) {
  std::string text;
  for (const DemandId id : job.demands) {
    const Demand& demand = ledger.tree.demands[id];
    if (demand.waiting == 0) continue;
    text += fmt::format("stage {} has {} waiting: {}\n", quote(demand.name), counted(demand.waiting, "task"),
                        why_waiting(ledger, reservations, demand));
  }
  return text;
}

}  // namespace shoal::placement
