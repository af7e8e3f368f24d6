#include "actors/keeper_actor.hpp"

#include "base/log.hpp"
#include "protocol/data_codec.hpp"

namespace shoal::actors {
namespace {

/// Spilling starts this far short of the budget, so that writers seldom wait for it.
constexpr std::uint64_t spill_step_bytes = 8 * mib;
/// How long recycled segments wait for the next job before the kernel gets them back.
constexpr Duration idle_segment_time = std::chrono::seconds(5);
constexpr std::size_t max_fetch_bytes = 64 * kib;

}  // namespace

KeeperActor::KeeperActor(Runtime& runtime, Address<Message> self)
    : runtime_(runtime), self_(std::move(self)), disk_(runtime.spawn<DiskActor>(Home::pool)) {}

void KeeperActor::on(SetBudget budget) {
  budget_bytes_ = budget.bytes;
  balance();
}

void KeeperActor::on(const FromExecutor& request) {
  if (request.frame->isBorrow()) {
    take_back(request);
    borrowers_.push_back(request);
    return balance();
  }
  const auto stage = request.stage->getStage();
  const auto publish = request.frame->getPublish();
  try {
    store_.publish({JobId{stage.getJob()}, stage.getIndex()}, {request.lease, publish.getFirstTask()},
                   protocol::decode(publish), loans_[request.executor.id].segments);
  } catch (const Error& error) {
    log::warning("{}", error.what());  // Its readers will find the output missing.
  }
}

void KeeperActor::take_back(const FromExecutor& request) {
  auto& loans = loans_[request.executor.id];
  for (const auto filled : request.frame->getBorrow().getFilled()) {
    const blocks::SegmentId id{filled.getSegment()};
    if (loans.open.erase(id) != 0) store_.seal(loans.segments.at(id), filled.getUsedBytes());
  }
}

void KeeperActor::lend(const FromExecutor& request) {
  const auto& [executor, link, pool] = request.executor;
  const auto borrow = request.frame->getBorrow();
  try {
    const auto bytes = std::clamp<std::size_t>(borrow.getMinBytes(), 1, wire::max_frame_bytes);
    const auto memory = pool->take_memory(bytes, borrow.getBulk());
    const blocks::SegmentId id{++last_segment_};
    loans_[executor].segments[id] =
        std::make_shared<blocks::Segment>(blocks::Segment{pool, memory, {}, memory->bytes});
    loans_[executor].open.insert(id);
    link->send(protocol::encode_lent(runtime_.arenas, id, *memory));
  } catch (const Error& error) {
    link->send(blocks::failure_frame(runtime_.arenas, error));
  }
}

void KeeperActor::balance() {
  for (;; borrowers_.pop_front()) {
    const auto [used_bytes, idle_bytes, spilled, allocated, recycled] = usage();
    if (used_bytes + idle_bytes > budget_bytes_ + 2 * spill_step_bytes) {
      for (const auto& pool : pools_) pool->trim();
    }
    if (!spilling_ && used_bytes + spill_step_bytes > budget_bytes_) start_spills(spill_step_bytes);
    // What cannot be spilled is pinned by running tasks, whose own memory covers it.
    if (borrowers_.empty() || (spilling_ && used_bytes >= budget_bytes_)) return;
    lend(borrowers_.front());
  }
}

void KeeperActor::start_spills(std::uint64_t bytes) {
  const auto spills = std::make_shared<std::vector<blocks::Spill>>(store_.start_spills(bytes));
  if (spills->empty()) return;
  spilling_ = true;
  DiskActor::Copy request{.direction = &blocks::DiskCopy::write};
  for (const auto& spill : *spills) request.copies.push_back(spill.copy);
  request.done = [this, spills](const std::optional<Error>& failure) {
    for (const auto& spill : std::exchange(*spills, {})) {
      store_.finish_spill(spill, !failure);
      totals_.block_bytes_spilled += failure ? 0 : spill.copy.memory.bytes;
    }
    spilling_ = false;
    for (const auto& done : std::exchange(intakes_, {})) done(failure ? failure->what() : "");
    if (!failure) return balance();
    for (const auto& borrower : std::exchange(borrowers_, {})) {
      borrower.executor.link->send(blocks::failure_frame(runtime_.arenas, *failure));
    }
  };
  disk_.send(std::move(request));
}

void KeeperActor::on(LeaseEnded ended) {
  const auto found = loans_.find(ended.executor);
  if (found == loans_.end()) return;
  auto& [segments, open] = found->second;
  if (ended.executor_gone) {
    for (const auto id : open) store_.seal(segments.at(id), segments.at(id)->used_bytes);
    std::erase_if(borrowers_,
                  [&](const FromExecutor& request) { return request.executor.id == ended.executor; });
    loans_.erase(found);
  } else {
    std::erase_if(segments, [&](const auto& entry) { return !found->second.open.contains(entry.first); });
  }
  note_activity();
}

void KeeperActor::on(Gather gather) {
  DiskActor::Copy request{.direction = &blocks::DiskCopy::read};
  blocks::Gathered gathered;
  try {
    gathered = store_.gather(gather.request, gather.carver.get(), request.copies);
  } catch (const Error& error) {
    return gather.done({.progress = {.problem = error.what()}});
  }
  if (request.copies.empty()) return gather.done(std::move(gathered));
  for (const auto& copy : request.copies) totals_.block_bytes_loaded += copy.memory.bytes;
  request.done = [done = std::move(gather.done), gathered](const std::optional<Error>& failure) {
    done(failure ? blocks::Gathered{.progress = {.problem = failure->what()}} : gathered);
  };
  disk_.send(std::move(request));
}

void KeeperActor::on(const Drop& drop) {
  if (!drop.job) {
    store_.clear();
  } else if (!drop.outputs.empty()) {
    for (const auto name : drop.outputs) store_.release({*drop.job, drop.stage.value_or(0)}, name);
  } else if (drop.stage) {
    store_.release(StageId{*drop.job, *drop.stage});
  } else {
    store_.release(*drop.job);
  }
  note_activity();
}

void KeeperActor::on(TakeIn request) {
  try {
    request.intake->take(std::exchange(request.answer, {}), store_);
  } catch (const Error& error) {
    return request.done(error.what());
  }
  balance();
  spilling_ ? intakes_.push_back(std::move(request.done)) : request.done({});
}

void KeeperActor::on(wire::Trust trust) {
  trust_ = std::move(trust);
  std::erase_if(peers_, [&](const auto& peer) {
    if (!trust_.admits(peer.second)) peer.first->close();
    return !trust_.admits(peer.second);
  });
}

void KeeperActor::on(Accepted accepted) {
  if (accepted.peer.role != wire::Role::worker || !trust_.admits(accepted.peer.serial)) return;
  peers_[make_socket_link(runtime_, std::move(accepted.stream), self_,
                          {.limit_bytes = max_fetch_bytes, .quota = accepted.quota})] = accepted.peer.serial;
}

void KeeperActor::on(const Received& received) {
  if (!received.frame->isFetch()) return;
  on(Gather{protocol::decode(received.frame->getFetch()), nullptr,
            [this, received](blocks::Gathered gathered) {
              for (const auto& part : gathered.parts) totals_.block_bytes_sent += part.blocks.bytes;
              received.link->send(
                  protocol::encode_fetched(runtime_.arenas, received.frame->getFetch(), std::move(gathered)));
            }});
}

void KeeperActor::on(Inspect inspect) {
  auto& figures = inspect.so_far;
  figures.block_bytes_sent = totals_.block_bytes_sent;
  figures.block_bytes_spilled = totals_.block_bytes_spilled;
  figures.block_bytes_loaded = totals_.block_bytes_loaded;
  figures.pools = usage();
  figures.pool_budget_bytes = budget_bytes_;
  inspect.figures.set_value(figures);
}

blocks::PoolUsage KeeperActor::usage() const {
  blocks::PoolUsage total;
  for (const auto& pool : pools_) {
    const auto usage = pool->usage();
    total.used_bytes += usage.used_bytes;
    total.idle_bytes += usage.idle_bytes;
    total.spilled_bytes += usage.spilled_bytes;
    total.segments_allocated += usage.segments_allocated;
    total.segments_recycled += usage.segments_recycled;
  }
  return total;
}

void KeeperActor::note_activity() {
  last_activity_ = runtime_.now();
  trim_alarm_.set(last_activity_ + idle_segment_time, self_, Trim{});
}

void KeeperActor::on(Trim) {
  trim_alarm_.rang(runtime_.now());
  if (runtime_.now() < last_activity_ + idle_segment_time)
    return trim_alarm_.set(last_activity_ + idle_segment_time, self_, Trim{});
  for (const auto& pool : pools_) pool->trim();
}

}  // namespace shoal::actors
