#include "simulator/meters.hpp"

namespace shoal::simulator {

Meters::Meters(const placement::Snapshot& cluster) : cluster_(cluster) {
  for (ResourceType type = 0; type < max_resource_types; ++type) {
    if (cluster.capacity[type] > 0) types_.push_back(type);
  }
  for (const placement::QueueSnapshot& queue : cluster.queues) {
    by_path_[queue.path] = static_cast<Queue>(meters_.size());
    meters_.push_back({.parent = queue.depth == 0 ? no_queue : find(parent_path(queue.path)),
                       .guarantee = queue.guarantee,
                       .areas = std::vector<std::vector<double>>(types_.size())});
  }
}

inline void Meters::settle(Meter& meter, Duration now) const {
  const Duration elapsed = now - meter.since;
  meter.since = now;
  TypeSet short_of = 0;
  for (const ResourceType type : types_) {
    meter.area[type] += static_cast<double>(meter.used[type]) * static_cast<double>(elapsed.count());
    short_of |= static_cast<TypeSet>(meter.used[type] < meter.guarantee[type]) << type;
  }
  bool under_guarantee = false;
  for (const auto [types, tasks] : meter.waiting)
    under_guarantee |= tasks > 0 && types != 0 && (types & ~short_of) == 0;
  meter.under_guarantee += elapsed * static_cast<int>(under_guarantee);
}

void Meters::add(Queue leaf, const Request& request, int more_running, std::int64_t more_waiting) {
  for (Queue queue = leaf; queue != no_queue; queue = meters_[queue].parent) {
    Meter& meter = meters_[queue];
    if (meter.since != now_) settle(meter, now_);
    if (more_waiting != 0) {
      auto alike = std::ranges::find(meter.waiting, request.types, &Waiting::types);
      if (alike == meter.waiting.end()) alike = meter.waiting.insert(alike, {request.types});
      alike->tasks += more_waiting;
    }
    if (more_running > 0) meter.used.add(request.amounts, request.types);
    if (more_running < 0) meter.used.subtract(request.amounts, request.types);
  }
}

void Meters::advance(Duration now) {
  constexpr std::int64_t most_steps = 360;
  now_ = now;
  while (step_ * (steps_ + 1) < now) {
    end_step(step_ * (steps_ + 1));
    if (steps_ < most_steps) continue;
    step_ *= 2;
    steps_ /= 2;
    for (Meter& meter : meters_) {
      for (std::vector<double>& areas : meter.areas) {
        for (std::int64_t step = 0; step < steps_; ++step) areas[step] = areas[2 * step + 1];
        areas.resize(steps_);
      }
    }
  }
}

void Meters::end_step(Duration now) {
  ++steps_;
  for (Meter& meter : meters_) {
    settle(meter, now);
    for (std::size_t index = 0; index < types_.size(); ++index)
      meter.areas[index].push_back(meter.area[types_[index]]);
  }
}

void Meters::finish(Report& report) {
  if (now_ > Duration{}) end_step(now_);
  report.step = step_;
  for (const ResourceType type : types_) report.types.push_back(cluster_.types.names()[type]);
  for (const placement::QueueSnapshot& snapshot : cluster_.queues) {
    const Meter& meter = meters_[find(snapshot.path)];
    QueueReport queue{.path = snapshot.path,
                      .depth = snapshot.depth,
                      .leaf = snapshot.leaf,
                      .under_guarantee = meter.under_guarantee};
    for (std::size_t index = 0; index < types_.size(); ++index) {
      const auto mean = [&](double area, Duration time) {
        const auto capacity = static_cast<double>(cluster_.capacity[types_[index]]);
        return area == 0 ? 0 : area / capacity / static_cast<double>(time.count());
      };
      queue.utilisation.push_back(mean(meter.area[types_[index]], now_));
      std::vector<double>& parts = queue.timeline.emplace_back();
      double before = 0;
      for (const double area : meter.areas[index]) {
        parts.push_back(mean(area - before, std::min(step_, now_ - step_ * std::ssize(parts))));
        before = area;
      }
    }
    report.queues.push_back(std::move(queue));
  }
}

}  // namespace shoal::simulator
