#include "executor/peak_memory.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "base/processes.hpp"
#include "base/units.hpp"

namespace shoal::executor {
namespace {

constexpr Duration longest_sampling_interval = std::chrono::seconds(1);
/// The kernel's counts of pages lag a little.
constexpr long mark_tolerance_kib = 1024;

constexpr std::uint64_t resting_tolerance_bytes = 3 * mib;

struct Resident {
  std::uint64_t mark_bytes = 0;
  std::uint64_t heap_bytes = 0;
  std::uint64_t mapped_bytes = 0;
  std::uint64_t file_bytes = 0;  ///< Of those.
};

Fd open_status(pid_t pid) {
  return Fd(::open(fmt::format("/proc/{}/status", pid).c_str(), O_RDONLY | O_CLOEXEC));
}

Resident read_resident(const Fd& status) {
  // An account's list of groups comes first, and may be long.
  std::array<char, 16 * kib> text;
  text.at(std::max<ssize_t>(::pread(status.get(), text.data(), text.size() - 1, 0), 0)) = '\0';
  const auto bytes = [&](const char* key) -> std::uint64_t {
    const char* line = std::strstr(text.data(), key);
    return line == nullptr ? 0 : std::strtoull(line + std::strlen(key), nullptr, 10) * kib;
  };
  const auto file_bytes = bytes("\nRssFile:");
  return {bytes("\nVmHWM:"), bytes("\nRssAnon:"), file_bytes + bytes("\nRssShmem:"), file_bytes};
}

rusage own_usage() {
  rusage own{};
  ::getrusage(RUSAGE_SELF, &own);
  return own;
}

/// A process gains memory only through these.
long page_faults() {
  const rusage own = own_usage();
  return own.ru_minflt + own.ru_majflt;
}

std::uint64_t excess(std::uint64_t bytes, std::uint64_t over) { return bytes - std::min(bytes, over); }

}  // namespace

OwnPeak::OwnPeak()
    : status_(::open("/proc/self/status", O_RDONLY | O_CLOEXEC)),
      clearing_(::open("/proc/self/clear_refs", O_WRONLY | O_CLOEXEC)),
      first_heap_bytes_(read_resident(status_).heap_bytes) {}

void OwnPeak::begin_lease(StageId stage) {
  const bool same_stage = std::exchange(stage_, stage) == stage;
  if (!same_stage) leftover_bytes_ = 0;
  if (at_rest()) return;
  // This sets the mark to the present size, and touches no page.
  cleared_ = ::write(clearing_.get(), "5", 1) == 1;
  if (same_stage) return;
  const auto resident = read_resident(status_);
  leftover_bytes_ = excess(resident.heap_bytes, first_heap_bytes_);
  mapped_bytes_ = resident.mapped_bytes;
}

bool OwnPeak::at_rest() const { return faults_at_rest_ == page_faults(); }

std::uint64_t OwnPeak::bytes() {
  if (at_rest()) return first_heap_bytes_;
  const long faults = page_faults();
  const auto now = read_resident(status_);
  // The mark covers mapped pages too, which the worker may have taken back since.
  const auto mapped = std::max(std::exchange(mapped_bytes_, now.mapped_bytes), now.mapped_bytes);
  const auto heap = std::max(now.heap_bytes, cleared_ ? excess(now.mark_bytes, mapped) : 0);
  // Pool pages count, since the mark is not cleared at rest and would keep those that the worker takes back.
  if (now.mark_bytes <= now.file_bytes + first_heap_bytes_ + resting_tolerance_bytes)
    faults_at_rest_ = faults;
  return std::max(excess(heap, leftover_bytes_), first_heap_bytes_);
}

int CommandPeak::sample(pid_t command) {
  const auto now = Time::clock::now();
  if (now >= due_) {
    auto processes = live_descendants(command);
    processes.push_back(command);
    for (const pid_t pid : processes)
      sampled_bytes_ = std::max(sampled_bytes_, read_resident(open_status(pid)).mark_bytes);
    interval_ = std::min(2 * interval_, longest_sampling_interval);
    due_ = now + interval_;
  }
  return static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(due_ - now).count());
}

std::uint64_t CommandPeak::bytes(const rusage& usage) const {
  return usage.ru_maxrss > own_usage().ru_maxrss + mark_tolerance_kib ? usage.ru_maxrss * kib
                                                                      : sampled_bytes_;
}

}  // namespace shoal::executor
