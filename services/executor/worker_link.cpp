#include "executor/worker_link.hpp"

#include "wire/local_stream.hpp"

namespace shoal::executor {

WorkerLink::WorkerLink(Fd socket, int pool)
    : channel_(std::make_unique<wire::LocalStream>(std::move(socket)), arenas_), pool_(pool) {}

void WorkerLink::send(std::size_t extra_bytes, blocks::Frame::Fill fill, Leave when) {
  const auto frame = blocks::Frame::encode(arenas_, extra_bytes, fill);
  const std::lock_guard lock(sending_);
  when == Leave::now ? channel_.send(frame) : channel_.queue(frame);
}

WorkerLink::Loan WorkerLink::borrow(std::size_t min_bytes, bool bulk,
                                    std::span<const blocks::FilledSegment> filled) {
  send(0, [&](msg::Message::Builder out) {
    auto borrow = out.initBorrow();
    borrow.setMinBytes(min_bytes);
    borrow.setBulk(bulk);
    auto list = borrow.initFilled(filled.size());
    for (unsigned i = 0; i < filled.size(); ++i) {
      list[i].setSegment(raw(filled[i].id));
      list[i].setUsedBytes(filled[i].used_bytes);
    }
  });
  const auto answer = receive();
  if (answer->isFailure()) throw blocks::decode_failure(answer->getFailure());
  const auto lent = answer->getLent();
  const auto memory = pool_.at(lent.getOffset(), lent.getBytes());
  if (lent.getCold()) blocks::use_huge_pages(memory);
  return {blocks::SegmentId{lent.getSegment()}, memory};
}

void WorkerLink::begin_lease(msg::Stage::Reader stage, const Lease& lease) {
  finished_batches_.clear();
  first_selection_ = first_selection(stage, lease);
  first_batch_ = first_selection_ ? receive() : blocks::Frame();
}

blocks::Frame WorkerLink::next_batch(const BlockSelection* start) {
  if (start != nullptr && std::exchange(first_selection_, {}) == *start) return std::move(first_batch_);
  send(8 * finished_batches_.size(), [&](msg::Message::Builder out) {
    auto read = out.initRead();
    read.setFinishedBatches(kj::arrayPtr(finished_batches_.data(), finished_batches_.size()));
    start != nullptr ? encode_start(*start, read) : read.setMore();
  });
  finished_batches_.clear();
  return receive();
}

void WorkerLink::read(const BlockSelection& selection, const BlockTaker& take) {
  for (const auto* start = &selection;; start = nullptr) {
    const auto answer = next_batch(start);
    const auto batch = answer->getBatch();
    if (batch.getLostHolder() != 0) throw InputLost(WorkerId{batch.getLostHolder()}, batch.getProblem());
    if (batch.hasProblem()) throw Error(Fault::failed, batch.getProblem());
    const std::shared_ptr<const void> owner(
        this, [this, id = batch.getId()](const void*) { finished_batches_.push_back(id); });
    for (const auto run : batch.getRuns()) {
      const auto memory = pool_.at(run.getOffset(), run.getBytes());
      for (std::string_view rest(memory.data(), memory.size()); !rest.empty();) {
        if (!take(blocks::take_block(rest), owner)) return;
      }
    }
    if (batch.getLast()) return;
  }
}

}  // namespace shoal::executor
