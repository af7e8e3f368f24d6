#include "records/buffer.hpp"

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "base/error.hpp"
#include "base/units.hpp"
#include "shoal/records.hpp"

namespace shoal::records {
namespace {

constexpr std::size_t huge_page_bytes = 2 * mib;
/// A multiple of every supported system's page size.
constexpr std::size_t mapping_step_bytes = 64 * kib;

bool is_mapped(std::size_t size) { return size >= huge_page_bytes / 2; }

/// Whole huge pages, and then small ones for the padding, which is seldom touched.
std::size_t mapping_bytes(std::size_t size) { return round_up(size, huge_page_bytes) + mapping_step_bytes; }

[[noreturn]] void fail_to_allocate(std::size_t size) {
  fail(Fault::failed, "out of memory: cannot allocate {}", format_size(size));
}

char* map_huge_pages(std::size_t size) {
  const std::size_t length = mapping_bytes(size);
  void* mapped =
      mmap(nullptr, length + huge_page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) fail_to_allocate(size);
  const auto address = reinterpret_cast<std::uintptr_t>(mapped);
  const std::size_t lead = round_up(address, huge_page_bytes) - address;
  char* aligned = static_cast<char*>(mapped) + lead;
  if (lead != 0) munmap(mapped, lead);
  munmap(aligned + length, huge_page_bytes - lead);
  madvise(aligned, length, MADV_HUGEPAGE);  // Only a hint: small pages work too.
  return aligned;
}

/// A vector load that crosses a cache line costs two.
char* allocate_aligned(std::size_t size) {
  constexpr std::size_t line_bytes = 64;
  void* allocated = nullptr;
  if (posix_memalign(&allocated, line_bytes, size + padding_bytes) != 0) fail_to_allocate(size);
  return static_cast<char*>(allocated);
}

}  // namespace

Buffer::~Buffer() {
  if (is_mapped(size_)) {
    munmap(data_, mapping_bytes(size_));
  } else {
    std::free(data_);
  }
}

Buffer Buffer::zeroed(std::size_t size) {
  Buffer buffer(size);
  if (!is_mapped(size)) std::memset(buffer.data_, 0, size);
  return buffer;
}

void Buffer::grow(std::size_t size) {
  Buffer larger;
  larger.data_ = is_mapped(size) ? map_huge_pages(size) : allocate_aligned(size);
  larger.size_ = size;
  if (is_mapped(size_)) {
    // Moving the pages copies nothing, and never holds the contents twice.
    if (mremap(data_, mapping_bytes(size_), mapping_bytes(size), MREMAP_MAYMOVE | MREMAP_FIXED,
               larger.data_) == MAP_FAILED) {
      fail_to_allocate(size);
    }
    data_ = nullptr;
    size_ = 0;
  } else if (size_ != 0) {
    std::memcpy(larger.data_, data_, size_);
  }
  *this = std::move(larger);
}

}  // namespace shoal::records
