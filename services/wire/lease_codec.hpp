#pragma once

#include <schema/control.capnp.h>

#include "base/lease.hpp"

namespace shoal::wire {

inline void encode_lease(const Lease& lease, msg::Lease::Builder out) {
  out.setId(raw(lease.id));
  out.setJob(raw(lease.stage.job));
  out.setStage(lease.stage.index);
  out.setWorker(raw(lease.worker));
  out.setFirstTask(lease.tasks.first);
  out.setEndTask(lease.tasks.end);
  out.setAttempt(lease.attempt);
}

inline Lease decode_lease(msg::Lease::Reader in) {
  return {LeaseId{in.getId()},
          {JobId{in.getJob()}, in.getStage()},
          WorkerId{in.getWorker()},
          {in.getFirstTask(), in.getEndTask()},
          in.getAttempt()};
}

}  // namespace shoal::wire
