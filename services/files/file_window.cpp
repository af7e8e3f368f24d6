#include "files/file_window.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "base/system.hpp"
#include "base/units.hpp"

namespace shoal::files {
namespace {

struct sigaction earlier_bus_action;

}  // namespace

thread_local const FileWindow::InUse* FileWindow::innermost = nullptr;

Range FileWindow::around(std::uint64_t offset, std::uint64_t file_bytes) {
  constexpr std::uint64_t window_bytes = 64 * mib;
  const auto begin = offset - offset % window_bytes;
  return {begin, std::min(begin + window_bytes, file_bytes)};
}

FileWindow::FileWindow(int fd, Range range, Access access, std::string_view what)
    : range_(range),
      address_(static_cast<char*>(::mmap(nullptr, range.end - range.begin,
                                         access == Access::read ? PROT_READ : PROT_READ | PROT_WRITE,
                                         MAP_SHARED, fd, static_cast<off_t>(range.begin)))) {
  if (address_ == MAP_FAILED) throw_system_error(what);
  [[maybe_unused]] static const int installed = [] {
    struct sigaction action{};
    action.sa_sigaction = on_bus_error;
    action.sa_flags = SA_SIGINFO;
    return ::sigaction(SIGBUS, &action, &earlier_bus_action);
  }();
}

FileWindow::~FileWindow() { ::munmap(address_, range_.end - range_.begin); }

FileWindow::InUse::InUse(FileWindow& used) : window(used), outer(std::exchange(innermost, this)) {
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

FileWindow::InUse::~InUse() {
  std::atomic_signal_fence(std::memory_order_seq_cst);
  innermost = outer;
}

void FileWindow::on_bus_error(int number, siginfo_t* info, void* /*context*/) {
  const auto* fault = static_cast<const char*>(info->si_addr);
  for (const InUse* use = innermost; use != nullptr; use = use->outer) {
    FileWindow& window = use->window;
    const auto size = window.range_.end - window.range_.begin;
    if (fault < window.address_ || fault >= window.address_ + size) continue;
    window.lost_ = true;
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE;
    if (::mmap(window.address_, size, PROT_READ | PROT_WRITE, flags, -1, 0) != MAP_FAILED) return;
  }
  // A fault recurs on return, under the earlier action. A signal that was sent must be sent again.
  ::sigaction(number, &earlier_bus_action, nullptr);
  if (info->si_code <= 0) ::raise(number);
}

}  // namespace shoal::files
