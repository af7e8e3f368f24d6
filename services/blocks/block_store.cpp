#include "blocks/block_store.hpp"

#include <algorithm>
#include <limits>
#include <optional>
#include <tuple>

#include "base/error.hpp"

namespace shoal::blocks {
namespace {

constexpr std::size_t max_gathered_blocks = 4096;

auto index_order(const BlockEntry& entry) { return std::pair(entry.partition, entry.task); }

}  // namespace

void DiskCopy::write() const {
  write_all_at(pool->spill_fd(), {memory.span().data(), memory.bytes}, disk->offset + disk_offset,
               "cannot spill blocks to the worker's folder");
}

void DiskCopy::read() const {
  constexpr std::string_view what = "cannot read spilled blocks";
  if (read_at(pool->spill_fd(), memory.span(), disk->offset + disk_offset, what) != memory.bytes) {
    fail(Fault::failed, "{}: the file is too short", what);
  }
}

void BlockStore::publish(StageId stage, OutputName name, std::vector<BlockEntry> entries,
                         const Segments& segments) {
  Output output;
  for (const auto& entry : entries) {
    const auto found = segments.find(entry.segment);
    if (found == segments.end() || entry.offset % 8 != 0 || entry.bytes % 8 != 0 ||
        std::size_t{entry.offset} + entry.bytes > found->second->used_bytes) {
      fail(Fault::failed, "an executor named a block outside its segments");
    }
    output.segments.insert(*found);
  }
  std::ranges::stable_sort(entries, {}, index_order);
  output.entries = std::move(entries);
  outputs_[stage][name] = std::move(output);
}

void BlockStore::release(StageId stage, OutputName name) {
  if (const auto found = outputs_.find(stage); found != outputs_.end()) found->second.erase(name);
}

void BlockStore::release(StageId stage) { outputs_.erase(stage); }

void BlockStore::release(JobId job) {
  outputs_.erase(outputs_.lower_bound({job, 0}),
                 outputs_.upper_bound({job, std::numeric_limits<StageIndex>::max()}));
}

Gathered BlockStore::gather(const FetchRequest& request, Carver* carver, std::vector<DiskCopy>& loads) const {
  Gathered gathered;
  auto& progress = gathered.progress;
  progress.skip_blocks = request.skip_blocks;
  std::optional<Carver> own_carver;
  std::size_t bytes = 0;
  const auto stage = outputs_.find(request.stage);
  for (const auto& name : request.outputs) {
    if (stage == outputs_.end() || !stage->second.contains(name)) {
      return {.progress = {.problem = "the worker no longer has them"}};
    }
    const auto& output = stage->second.at(name);
    const auto position = [&](TaskIndex task) {
      return std::ranges::lower_bound(output.entries, std::pair(request.partition, task), {}, index_order);
    };
    const auto entries = request.partition == all_partitions
                             ? std::span(output.entries)
                             : std::span(position(request.tasks.first),
                                         position(std::max(request.tasks.first, request.tasks.end)));
    for (; progress.skip_blocks < entries.size(); ++progress.skip_blocks) {
      const auto& entry = entries[progress.skip_blocks];
      bytes += entry.bytes;
      if (!gathered.parts.empty() &&
          (bytes > request.credit_bytes || gathered.parts.size() == max_gathered_blocks)) {
        return gathered;
      }
      const auto& segment = *output.segments.at(entry.segment);
      Piece piece{segment.memory, entry.offset, entry.bytes};
      if (!segment.memory) {
        if (carver == nullptr) carver = &own_carver.emplace(segment.pool);
        piece = carver->carve(entry.bytes);
        loads.push_back({segment.pool, piece, segment.disk, entry.offset});
      }
      gathered.parts.push_back({std::move(piece), progress.finished_outputs});
    }
    ++progress.finished_outputs;
    progress.skip_blocks = 0;
  }
  return gathered;
}

void BlockStore::seal(const SegmentPtr& segment, std::size_t used_bytes) {
  segment->used_bytes = std::min(segment->used_bytes, used_bytes);
  if (spillable_.size() == spillable_.capacity()) {
    std::erase_if(spillable_, [](const auto& candidate) { return candidate.expired(); });
    spillable_.reserve(2 * spillable_.size());
  }
  spillable_.push_back(segment);
}

std::vector<Spill> BlockStore::start_spills(std::uint64_t bytes) {
  std::vector<Spill> spills;
  // The newest go first, since readers start with the oldest.
  for (auto i = spillable_.size(); i-- > 0 && bytes > 0;) {
    const auto segment = spillable_[i].lock();
    if (segment && segment->memory.use_count() > 1) continue;
    spillable_.erase(spillable_.begin() + static_cast<std::ptrdiff_t>(i));
    if (!segment) continue;
    bytes -= std::min(bytes, segment->memory->bytes);
    auto disk = segment->pool->take_disk(segment->memory->bytes);
    spills.push_back({segment, {segment->pool, {segment->memory, 0, segment->used_bytes}, std::move(disk)}});
  }
  return spills;
}

void BlockStore::finish_spill(const Spill& spill, bool written) {
  if (!written) return spillable_.push_back(spill.segment);
  spill.segment->disk = spill.copy.disk;
  spill.segment->memory = nullptr;
}

}  // namespace shoal::blocks
