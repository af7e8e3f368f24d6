#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "shoal/error.hpp"

namespace shoal {

/// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~Fd() { reset(); }

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }
  void reset(int fd = -1);

 private:
  int fd_ = -1;
};

/// Throws `<what>: <the text of errno>`.
[[noreturn]] void throw_system_error(std::string_view what, Fault fault = Fault::failed);

/// Passes on a system call's result, or throws if it is negative.
template <class Result>
Result checked(Result result, std::string_view what, Fault fault = Fault::failed) {
  if (result < 0) throw_system_error(what, fault);
  return result;
}

// Each of these repeats a short or interrupted call, and throws with `what` as `throw_system_error` does.
void write_all(int fd, std::string_view bytes, std::string_view what);
void write_all_at(int fd, std::string_view bytes, std::uint64_t offset, std::string_view what);
/// Returns the bytes read, which are fewer than asked for only at the end of the file.
std::size_t read_at(int fd, std::span<char> into, std::uint64_t offset, std::string_view what);

/// Reads to the end of a file or pipe. More than `max_bytes` is an `invalid` error. `name` is for messages.
std::string read_all(int fd, std::string_view name, std::size_t max_bytes);

/// As `read_all`; a file that cannot be opened is an `invalid` error too.
std::string read_file(const std::string& path, std::size_t max_bytes);

/// Makes a file with no name in the folder, so that nothing remains of it when the process ends.
Fd open_unnamed_file(int folder_fd);

/// The folder that TMPDIR names, or else /var/tmp, which unlike /tmp is on disk everywhere.
Fd open_temporary_folder();

/// A path by which this process can open what the descriptor refers to.
std::string path_of(int fd);

std::uint64_t random_u64();

}  // namespace shoal
