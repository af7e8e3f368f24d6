#include "files/prefetcher.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>
#include <utility>

#include "base/units.hpp"
#include "files/input_file.hpp"

namespace shoal::files {
namespace {

constexpr std::uint64_t prefetched_files = 64;
/// Within a longer file, the kernel reads ahead by itself.
constexpr off_t prefetched_bytes = 128 * kib;

}  // namespace

void Prefetcher::reach(std::uint64_t index) {
  if ((index - indexes_.begin) % prefetched_files != 0 || indexes_.end - index < prefetched_files / 4) return;
  rusage usage{};
  ::getrusage(RUSAGE_THREAD, &usage);
  if (std::exchange(disk_blocks_, usage.ru_inblock) == usage.ru_inblock || index == indexes_.begin) return;
  Opener opener;
  for (auto i = index; i < std::min(index + prefetched_files, indexes_.end); ++i) {
    // Only a hint: the reading tells what is wrong with a file.
    ::posix_fadvise(opener.open(list_[i].path).get(), 0, prefetched_bytes, POSIX_FADV_WILLNEED);
  }
}

}  // namespace shoal::files
