#include "blocks/pool.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "shoal/records.hpp"

namespace shoal::blocks {
namespace {

Fd make_memfd(std::uint64_t bytes) {
  constexpr std::string_view what = "cannot make shared memory";
  Fd memfd(checked(::memfd_create("shoal-pool", MFD_CLOEXEC | MFD_ALLOW_SEALING), what));
  checked(::ftruncate(memfd.get(), static_cast<off_t>(bytes)), what);
  // An executor could otherwise shrink it, and so crash the worker.
  checked(::fcntl(memfd.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL), what);
  return memfd;
}

}  // namespace

std::uint64_t Pool::Space::take(std::uint64_t bytes) {
  const auto fit =
      std::ranges::find_if(free_, [&](auto& range) { return range.second - range.first >= bytes; });
  if (fit == free_.end()) fail(Fault::failed, "the worker's shared memory is exhausted");
  const auto [offset, end] = *fit;
  free_.erase(fit);
  if (offset + bytes < end) free_.emplace(offset + bytes, end);
  return offset;
}

void Pool::Space::give_back(int fd, std::uint64_t offset, std::uint64_t bytes) {
  ::fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
              static_cast<off_t>(bytes));
  auto end = offset + bytes;
  if (const auto next = free_.extract(end)) end = next.mapped();
  const auto after = free_.upper_bound(offset);
  if (after != free_.begin() && std::prev(after)->second == offset) offset = std::prev(after)->first;
  free_[offset] = end;
}

Pool::Pool(std::uint64_t capacity_bytes, Fd spill_file, bool populate)
    : memfd_(make_memfd(round_up(capacity_bytes, segment_bytes))),
      spill_file_(std::move(spill_file)),
      mapping_(memfd_.get()),
      populate_(populate),
      memory_(round_up(capacity_bytes, segment_bytes)),
      disk_(std::uint64_t{1} << 62) {}

ExtentPtr Pool::take_memory(std::size_t min_bytes, bool bulk) {
  const auto bytes = round_up(min_bytes, segment_bytes);
  const std::lock_guard lock(mutex_);
  IdleSegment taken{};
  if (bytes == segment_bytes && !idle_.empty()) {
    taken = idle_.back();
    idle_.pop_back();
    ++usage_.segments_recycled;
  } else {
    // Idle segments could otherwise be all that keeps a larger extent from fitting.
    release_idle();
    taken.offset = memory_.take(bytes);
    ++usage_.segments_allocated;
  }
  usage_.used_bytes += bytes;

  const auto recycle = [self = shared_from_this(), huge = bulk || taken.huge](const Extent* extent) {
    const std::unique_ptr<const Extent> owned(extent);
    const std::lock_guard recycling(self->mutex_);
    self->usage_.used_bytes -= extent->bytes;
    if (extent->bytes == segment_bytes) {
      self->idle_.push_back({extent->offset, huge});
    } else {
      self->memory_.give_back(self->memfd(), extent->offset, extent->bytes);
    }
  };
  const auto memory = mapping_.at(taken.offset, bytes);
  const bool cold = bulk && !taken.huge;
  if (populate_ && cold) use_huge_pages(memory);
  if (populate_) ::fallocate(memfd(), 0, static_cast<off_t>(taken.offset), static_cast<off_t>(bytes));
  return {new Extent{taken.offset, bytes, memory.data(), cold && !populate_}, recycle};
}

ExtentPtr Pool::take_disk(std::size_t min_bytes) {
  const auto bytes = round_up(min_bytes, segment_bytes);
  const std::lock_guard lock(mutex_);
  usage_.spilled_bytes += bytes;
  const auto recycle = [self = shared_from_this()](const Extent* extent) {
    const std::unique_ptr<const Extent> owned(extent);
    const std::lock_guard recycling(self->mutex_);
    self->usage_.spilled_bytes -= extent->bytes;
    self->disk_.give_back(self->spill_fd(), extent->offset, extent->bytes);
  };
  return {new Extent{disk_.take(bytes), bytes}, recycle};
}

void Pool::trim() {
  const std::lock_guard lock(mutex_);
  release_idle();
}

void Pool::release_idle() {
  for (const auto& segment : std::exchange(idle_, {}))
    memory_.give_back(memfd(), segment.offset, segment_bytes);
}

PoolUsage Pool::usage() const {
  const std::lock_guard lock(mutex_);
  auto usage = usage_;
  usage.idle_bytes = idle_.size() * segment_bytes;
  return usage;
}

Piece Carver::carve(std::size_t bytes) {
  if (!rest_.extent || bytes > rest_.bytes) {
    auto extent = pool_->take_memory(bytes + padding_bytes, bytes > segment_bytes / 8);
    if (extent->cold) use_huge_pages({extent->data, extent->bytes});
    rest_ = {extent, 0, extent->bytes - padding_bytes};
  }
  Piece piece{rest_.extent, rest_.offset, bytes};
  const auto taken = std::min<std::size_t>(round_up(bytes, 8), rest_.bytes);
  rest_.offset += taken;
  rest_.bytes -= taken;
  return piece;
}

}  // namespace shoal::blocks
