#pragma once

#include <deque>
#include <map>

#include "actors/archive.hpp"

namespace shoal::actors {

/// What the scheduler tells workers about each job, in order. A job's frames can be made to wait for the
/// store, so that no worker acts on what a restarted scheduler would not know. Other jobs' frames pass
/// meanwhile.
class Outbox {
 public:
  explicit Outbox(Archive& archive) : archive_(archive) {}

  /// Later frames of the job wait until all changes so far are durable.
  void hold(JobId job);
  void send(JobId job, const LinkPtr& link, const Frame& frame);

 private:
  Archive& archive_;
  /// For each hold, the frames that came before the next.
  std::map<JobId, std::deque<std::vector<std::pair<LinkPtr, Frame>>>> held_;
};

}  // namespace shoal::actors
