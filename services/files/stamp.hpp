#pragma once

#include <sys/stat.h>

#include <cstdint>

namespace shoal::files {

/// Tells one state of a file from another. It leaves out the device, whose number differs between machines.
struct Stamp {
  std::uint64_t size_bytes = 0;
  std::uint64_t modified_nanoseconds = 0;  ///< Wraps around for dates before 1970.
  std::uint64_t inode = 0;

  bool operator==(const Stamp&) const = default;
};

inline Stamp stamp_of(const struct stat& status) {
  return {.size_bytes = static_cast<std::uint64_t>(status.st_size),
          .modified_nanoseconds =
              static_cast<std::uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000 + status.st_mtim.tv_nsec,
          .inode = status.st_ino};
}

}  // namespace shoal::files
