#include "metrics/figures.hpp"

namespace shoal::metrics {

void WorkerFigures::add(msg::Report::Counters::Reader counters) {
  executor_reports_encoded += counters.getReportsEncoded();
  executor_arenas_allocated += counters.getArenasAllocated();
  block_bytes_encoded += counters.getBlockBytesEncoded();
  block_bytes_read += counters.getBlockBytesRead();
  operator_bytes_spilled += counters.getOperatorBytesSpilled();
  collectives += counters.getCollectives();
  group_messages += counters.getGroupMessages();
  group_bytes_shared += counters.getGroupBytesShared();
  group_bytes_linked += counters.getGroupBytesLinked();
  group_wait_seconds += to_seconds(Duration{counters.getGroupWaitNanoseconds()});
}

}  // namespace shoal::metrics
