#include "shoal/mail.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/units.hpp"
#include "records/buffer.hpp"
#include "shoal/large_vector.hpp"

namespace shoal::supersteps {
namespace {

/// Ends what one rank sends another, after the messages by number, those by id, and the tallies.
struct Seal {
  std::uint64_t numbered_bytes = 0;
  std::uint64_t by_id_bytes = 0;
  std::uint32_t tally_bytes = 0;
  std::uint16_t busy = 0;
  std::uint16_t to_all = 0;
};

void advise_whole_pages(void* memory, std::size_t bytes, std::size_t page_bytes, int advice) {
  if (std::align(page_bytes, page_bytes, memory, bytes) != nullptr)
    ::madvise(memory, bytes - bytes % page_bytes, advice);
}

}  // namespace

void advise_huge_pages(void* untouched, std::size_t bytes) {
  constexpr std::size_t huge_page_bytes = 2 * mib;
  // Only hints: small pages work too, and those at the ends cost less at once than fault by fault.
  advise_whole_pages(untouched, bytes, huge_page_bytes, MADV_HUGEPAGE);
  if (bytes >= huge_page_bytes / 4) advise_whole_pages(untouched, bytes, 64 * kib, MADV_POPULATE_WRITE);
}

Outbox::Outbox() : room_(std::make_unique<records::Buffer>()) {}

Outbox::~Outbox() = default;

void Outbox::grow(std::size_t bytes) {
  const std::size_t used = size();
  room_->reserve(used + bytes);
  begin_ = room_->data();
  end_ = begin_ + used;
  limit_ = begin_ + room_->size();
}

Mail::Mail(Group group, Graph graph, std::size_t message_bytes, Checkpoints* checkpoints)
    : group_(std::move(group)),
      graph_(std::move(graph)),
      message_bytes_(message_bytes),
      checkpoints_(checkpoints),
      states_(graph_.size(), State::active),
      active_(graph_.size()),
      outboxes_(group_.size()),
      outboxes_by_id_(group_.size()) {
  std::iota(active_.begin(), active_.end(), 0);
}

Mail::Tally& Mail::add_tally(Tally tally) {
  if (started_) fail(Fault::invalid, "an aggregator must be made before the first superstep");
  return *tallies_.emplace_back(std::make_unique<Tally>(std::move(tally)));
}

void Mail::start() {
  started_ = true;
  if (checkpoints_ == nullptr || !checkpoints_->enabled()) return;
  const std::uint64_t fingerprint = graph_.fingerprint();
  checkpoints_->depend_on(one(fingerprint));
  checkpoints_->keep(states_);
  checkpoints_->keep(active_);
  for (const auto& tally : tallies_) checkpoints_->keep(tally->result);
  number_ = checkpoints_->resume();
}

void Mail::post_to_all(ReadMemory messages) {
  to_all_ = true;
  const auto* next = static_cast<const char*>(messages.data);
  for (std::uint32_t rank = 0; rank < group_.size(); ++rank) {
    const std::size_t bytes = graph_.known_of(rank) * message_bytes_;
    std::copy_n(next, bytes, outboxes_[rank].extend(bytes));
    next += bytes;
  }
}

void Mail::close() {
  if (std::exchange(any_halted_, false)) {
    std::erase_if(active_, [this](Vertex vertex) { return states_[vertex] == State::halted; });
  }
  stayed_ = active_.size();
}

bool Mail::exchange(const Deliver& deliver) {
  seal_outboxes();
  bool anyone_busy = false;
  {
    const Borrowed<char> received = group_.borrow_exchange(outboxes_);
    for (const auto& tally : tallies_) tally->partial = tally->result = tally->identity;
    const auto own_seal = unpacked<Seal>(outboxes_.front().data() + outboxes_.front().size() - sizeof(Seal));
    batches_.clear();
    readdressed_.clear();
    for (std::uint32_t rank = 0; rank < group_.size(); ++rank) {
      const std::span<const char> bytes = received[rank];
      const auto seal = unpacked<Seal>(bytes.last(sizeof(Seal)).data());
      if (seal.tally_bytes != own_seal.tally_bytes) {
        fail(Fault::failed, "ranks {} and {} have different aggregators", rank, group_.rank());
      }
      anyone_busy = anyone_busy || seal.busy != 0;
      batches_.push_back({bytes.first(seal.numbered_bytes),
                          seal.to_all != 0 ? graph_.known_to(rank) : std::span<const Vertex>()});
      readdress(bytes.subspan(seal.numbered_bytes, seal.by_id_bytes));
      for (const char* at = &bytes[seal.numbered_bytes + seal.by_id_bytes]; const auto& tally : tallies_) {
        tally->fold(tally->result.data(), at);
        at += tally->result.size();
      }
    }
    batches_.push_back({.bytes = {readdressed_.data(), readdressed_.size()}});
    deliver(batches_);
  }
  for (Outbox& outbox : outboxes_) outbox.clear();
  if (!anyone_busy) return false;
  order_active();
  ++number_;
  if (checkpoints_ != nullptr) checkpoints_->reached(number_);
  return true;
}

void Mail::seal_outboxes() {
  const auto holds_any = [](const Outbox& outbox) { return outbox.size() != 0; };
  const bool busy = std::exchange(busy_, false) || !active_.empty() ||
                    std::ranges::any_of(outboxes_, holds_any) ||
                    std::ranges::any_of(outboxes_by_id_, holds_any);
  for (std::uint32_t rank = 0; rank < group_.size(); ++rank) {
    Outbox& outbox = outboxes_[rank];
    Outbox& by_id = outboxes_by_id_[rank];
    Seal seal{.numbered_bytes = outbox.size(), .by_id_bytes = by_id.size(), .busy = busy, .to_all = to_all_};
    std::copy_n(by_id.data(), by_id.size(), outbox.extend(by_id.size()));
    by_id.clear();
    for (const auto& tally : tallies_) {
      std::ranges::copy(tally->partial, outbox.extend(tally->partial.size()));
      seal.tally_bytes += static_cast<std::uint32_t>(tally->partial.size());
    }
    outbox.put(seal);
  }
  to_all_ = false;
}

void Mail::readdress(std::span<const char> by_id) {
  for (std::size_t at = 0; at < by_id.size(); at += sizeof(VertexId) + message_bytes_) {
    const auto id = unpacked<VertexId>(&by_id[at]);
    const auto vertex = graph_.find(id);
    if (!vertex) fail(Fault::failed, "a message was sent to vertex {}, which is not in the graph", id);
    readdressed_.put(*vertex);
    std::copy_n(&by_id[at + sizeof(VertexId)], message_bytes_, readdressed_.extend(message_bytes_));
  }
}

/// Many vertices are quicker to visit in the order of their memory.
void Mail::order_active() {
  if (active_.size() <= states_.size() / 32 || active_.size() == stayed_) return;
  for (Vertex vertex = 0, count = 0; count < active_.size(); ++vertex) {
    active_[count] = vertex;
    count += states_[vertex] == State::active ? 1 : 0;
  }
}

}  // namespace shoal::supersteps
