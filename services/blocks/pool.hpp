#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "base/system.hpp"
#include "blocks/mapping.hpp"

namespace shoal::blocks {

/// Whole segments of a pool's memory or of its spill file. They are recycled when the last reference goes.
struct Extent {
  std::uint64_t offset = 0;
  std::size_t bytes = 0;
  char* data = nullptr;  ///< Null in the spill file.
  bool cold = false;     ///< It was taken for bulk use, and its user should call `use_huge_pages`.
};
using ExtentPtr = std::shared_ptr<const Extent>;

struct PoolUsage {
  std::uint64_t used_bytes = 0;
  std::uint64_t idle_bytes = 0;  ///< Kept for recycling.
  std::uint64_t spilled_bytes = 0;
  std::uint64_t segments_allocated = 0;
  std::uint64_t segments_recycled = 0;
};

/// One Unix account's shared memory on a worker: a sparse memfd that the worker and the account's executors
/// map, and a spill file. Any thread may drop an extent.
class Pool : public std::enable_shared_from_this<Pool> {
 public:
  /// Pages are charged to the cgroup of whoever touches them first. With `populate` that is this process, so
  /// that blocks do not count against the limit of the task that writes them.
  Pool(std::uint64_t capacity_bytes, Fd spill_file, bool populate = false);

  [[nodiscard]] int memfd() const { return memfd_.get(); }
  [[nodiscard]] int spill_fd() const { return spill_file_.get(); }

  /// `bulk` says that the caller expects to fill it.
  ExtentPtr take_memory(std::size_t min_bytes, bool bulk);
  ExtentPtr take_disk(std::size_t min_bytes);

  /// Gives idle segments back to the kernel.
  void trim();

  [[nodiscard]] PoolUsage usage() const;

 private:
  /// The free ranges of a file.
  class Space {
   public:
    explicit Space(std::uint64_t bytes) : free_{{0, bytes}} {}
    std::uint64_t take(std::uint64_t bytes);
    /// Also frees the range's storage in `fd`.
    void give_back(int fd, std::uint64_t offset, std::uint64_t bytes);

   private:
    std::map<std::uint64_t, std::uint64_t> free_;  ///< From offset to end.
  };
  struct IdleSegment {
    std::uint64_t offset;
    bool huge;
  };

  /// The caller holds the mutex.
  void release_idle();

  Fd memfd_;
  Fd spill_file_;
  Mapping mapping_;
  bool populate_;

  mutable std::mutex mutex_;
  Space memory_;
  Space disk_;
  std::vector<IdleSegment> idle_;
  PoolUsage usage_;
};

/// Bytes in a pool's memory, which stay there while the piece lives.
struct Piece {
  ExtentPtr extent;
  std::size_t offset = 0;
  std::size_t bytes = 0;

  [[nodiscard]] std::span<char> span() const { return {extent->data + offset, bytes}; }
};

/// Cuts pieces from a pool, for blocks that arrive from another worker or from disk.
class Carver {
 public:
  explicit Carver(std::shared_ptr<Pool> pool) : pool_(std::move(pool)) {}

  Piece carve(std::size_t bytes);

 private:
  std::shared_ptr<Pool> pool_;
  Piece rest_;
};

}  // namespace shoal::blocks
