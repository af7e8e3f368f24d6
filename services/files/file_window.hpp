#pragma once

#include <atomic>
#include <csignal>
#include <cstdint>
#include <string_view>

#include "files/division.hpp"

namespace shoal::files {

/// A mapped stretch of a user's file, which may shrink or fail under it without ending the process.
class FileWindow {
 public:
  enum class Access { read, write };

  /// The stretch of a file's first `file_bytes` to map for an offset in them. It is large enough to hide the
  /// cost of mapping, and aligned for huge pages.
  static Range around(std::uint64_t offset, std::uint64_t file_bytes);

  /// `what` starts the message of an error.
  FileWindow(int fd, Range range, Access access, std::string_view what);
  ~FileWindow();
  FileWindow(const FileWindow&) = delete;
  FileWindow& operator=(const FileWindow&) = delete;

  [[nodiscard]] Range range() const { return range_; }
  [[nodiscard]] bool covers(std::uint64_t offset) const {
    return offset >= range_.begin && offset < range_.end;
  }

  /// Calls `action` with the address of an offset. Returns false if the file could not back some page, in
  /// which case the action has gone on over zeros, and the window is of no more use.
  template <class Action>
  [[nodiscard]] bool use(std::uint64_t offset, Action&& action) {
    const InUse in_use(*this);
    action(address_ + (offset - range_.begin));
    return !lost_;
  }

 private:
  /// Makes the window known to the signal handler, on this thread.
  struct InUse {
    explicit InUse(FileWindow& used);
    ~InUse();
    FileWindow& window;
    const InUse* outer;
  };

  static void on_bus_error(int number, siginfo_t* info, void* context);
  static thread_local const InUse* innermost;

  Range range_;
  char* address_;
  std::atomic<bool> lost_ = false;
};

}  // namespace shoal::files
