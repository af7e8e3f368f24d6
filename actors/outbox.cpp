#include "actors/outbox.hpp"

namespace shoal::actors {

void Outbox::hold(JobId job) {
  if (!archive_.keeps()) return;
  held_[job].emplace_back();
  archive_.soon([this, job] {
    auto& holds = held_.at(job);
    for (const auto& [link, frame] : holds.front()) link->send(frame);
    holds.pop_front();
    if (holds.empty()) held_.erase(job);
  });
}

void Outbox::send(JobId job, const LinkPtr& link, const Frame& frame) {
  const auto holds = held_.find(job);
  if (holds == held_.end()) return link->send(frame);
  holds->second.back().emplace_back(link, frame);
}

}  // namespace shoal::actors
