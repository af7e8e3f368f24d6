#pragma once

#include <sys/mman.h>

#include "blocks/block_store.hpp"

namespace shoal::blocks {

inline constexpr StageId test_stage{JobId{1}, 0};

inline std::shared_ptr<Pool> make_pool(std::uint64_t capacity_bytes) {
  return std::make_shared<Pool>(capacity_bytes, Fd(::memfd_create("spill", MFD_CLOEXEC)));
}

/// A worker with one executor, wired together as the I/O actor would.
class Holder final : public SegmentLender {
 public:
  Loan borrow(std::size_t min_bytes, bool bulk, std::span<const FilledSegment> filled) override {
    for (const auto& segment : filled) store.seal(segments.at(segment.id), segment.used_bytes);
    if (spills) spill_all();
    const auto memory = pool->take_memory(min_bytes, bulk);
    const SegmentId id{++last_id_};
    segments[id] = std::make_shared<Segment>(Segment{pool, memory, nullptr, memory->bytes});
    return {id, {memory->data, memory->bytes}};
  }

  void spill_all() {
    for (const auto& spill : store.start_spills(~std::uint64_t{0})) {
      spill.copy.write();
      store.finish_spill(spill, true);
    }
  }

  Gathered answer(const FetchRequest& request) const {
    std::vector<DiskCopy> loads;
    auto gathered = store.gather(request, nullptr, loads);
    for (const auto& load : loads) load.read();
    return gathered;
  }

  std::shared_ptr<Pool> pool = make_pool(256 * mib);
  BlockStore store;
  BlockStore::Segments segments;
  BlockWriter writer{*this};
  bool spills = false;  ///< Each segment, as soon as it is filled.

 private:
  std::uint64_t last_id_ = 0;
};

}  // namespace shoal::blocks
