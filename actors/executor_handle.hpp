#pragma once

#include "actors/link.hpp"
#include "blocks/pool.hpp"
#include "worker/supervisor.hpp"

namespace shoal::actors {

/// What the I/O actors need of an executor.
struct ExecutorHandle {
  worker::ExecutorId id{};
  LinkPtr link;
  std::shared_ptr<blocks::Pool> pool;
};

/// A request of an executor's about blocks, which the worker's actor passes on.
struct FromExecutor {
  ExecutorHandle executor;
  Frame frame;
  Frame stage;
  LeaseId lease{};
};

struct LeaseEnded {
  worker::ExecutorId executor{};
  bool executor_gone = false;
};

}  // namespace shoal::actors
