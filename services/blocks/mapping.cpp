#include "blocks/mapping.hpp"

#include <linux/mman.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/error.hpp"
#include "base/system.hpp"

namespace shoal::blocks {

Mapping::Mapping(int memfd) {
  struct stat status{};
  checked(::fstat(memfd, &status), "cannot measure the pool");
  const auto size = static_cast<std::size_t>(status.st_size);

  // Huge pages need addresses that are aligned like the offsets.
  void* area = ::mmap(nullptr, size + segment_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (area == MAP_FAILED) throw_system_error("cannot reserve addresses for the pool");
  reserved_ = {static_cast<char*>(area), size + segment_bytes};
  const auto address = reinterpret_cast<std::uintptr_t>(area);
  pool_ = reserved_.subspan(round_up(address, segment_bytes) - address, size);
  if (::mmap(pool_.data(), size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, memfd, 0) == MAP_FAILED) {
    throw_system_error("cannot map the pool");
  }
  ::madvise(pool_.data(), size, MADV_DONTDUMP);
}

Mapping::~Mapping() { ::munmap(reserved_.data(), reserved_.size()); }

std::span<char> Mapping::at(std::uint64_t offset, std::size_t bytes) const {
  if (offset > pool_.size() || bytes > pool_.size() - offset)
    fail(Fault::failed, "a block lies outside the pool");
  return pool_.subspan(offset, bytes);
}

void use_huge_pages(std::span<char> segments) {
  // Unlike MADV_HUGEPAGE this works whatever `shmem_enabled` says, but it skips a range with no page at all.
  // Where the kernel declines, small pages serve.
  for (std::size_t offset = 0; offset < segments.size(); offset += segment_bytes) segments[offset] = 0;
  collapse_pages(segments);
}

void collapse_pages(std::span<char> segments) { ::madvise(segments.data(), segments.size(), MADV_COLLAPSE); }

}  // namespace shoal::blocks
