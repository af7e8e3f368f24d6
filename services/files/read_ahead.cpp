#include "files/read_ahead.hpp"

#include <utility>

#include "base/units.hpp"

namespace shoal::files {
namespace {

/// Unpacking this much takes many times as long as starting a thread.
constexpr std::size_t stretch_bytes = 2 * mib;

}  // namespace

ReadAhead::ReadAhead(ArchiveStream& stream)
    : stream_(stream), ready_(stretch_bytes), filling_(stretch_bytes) {
  start_next();
}

std::size_t ReadAhead::read(std::span<char> into) {
  std::size_t count = 0;
  while (count < into.size() && (!unread_.empty() || filled_bytes_.valid())) {
    if (unread_.empty()) {
      unread_ = {filling_.data(), filled_bytes_.get()};
      std::swap(ready_, filling_);
      if (unread_.size() == stretch_bytes) start_next();
    }
    const auto copied = unread_.copy(into.data() + count, into.size() - count);
    unread_.remove_prefix(copied);
    count += copied;
  }
  return count;
}

void ReadAhead::start_next() {
  // With no stated policy, it runs on this thread if no other can be had.
  filled_bytes_ = std::async([this] { return stream_.read({filling_.data(), stretch_bytes}); });
}

}  // namespace shoal::files
