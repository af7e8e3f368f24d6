#include "base/system.hpp"

#include <fcntl.h>
#include <sys/random.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace shoal {

void Fd::reset(int fd) {
  if (fd_ >= 0) ::close(fd_);
  fd_ = fd;
}

void throw_system_error(std::string_view what, Fault fault) {
  fail(fault, "{}: {}", what, std::generic_category().message(errno));
}

void write_all(int fd, std::string_view bytes, std::string_view what) {
  while (!bytes.empty()) {
    bytes.remove_prefix(checked(TEMP_FAILURE_RETRY(::write(fd, bytes.data(), bytes.size())), what));
  }
}

void write_all_at(int fd, std::string_view bytes, std::uint64_t offset, std::string_view what) {
  while (!bytes.empty()) {
    const auto written = checked(
        TEMP_FAILURE_RETRY(::pwrite(fd, bytes.data(), bytes.size(), static_cast<off_t>(offset))), what);
    bytes.remove_prefix(written);
    offset += written;
  }
}

std::size_t read_at(int fd, std::span<char> into, std::uint64_t offset, std::string_view what) {
  std::size_t filled = 0;
  while (filled < into.size()) {
    const auto rest = into.subspan(filled);
    const auto count = checked(
        TEMP_FAILURE_RETRY(::pread(fd, rest.data(), rest.size(), static_cast<off_t>(offset + filled))), what);
    if (count == 0) break;
    filled += count;
  }
  return filled;
}

std::string read_all(int fd, std::string_view name, std::size_t max_bytes) {
  constexpr std::size_t step = 16 * kib;
  std::string bytes;
  for (;;) {
    const auto filled = bytes.size();
    bytes.resize(filled + step);
    const auto count = TEMP_FAILURE_RETRY(::read(fd, &bytes[filled], step));
    if (count < 0) throw_system_error(fmt::format("cannot read {}", name), Fault::invalid);
    bytes.resize(filled + count);
    if (count == 0) return bytes;
    if (bytes.size() > max_bytes)
      fail(Fault::invalid, "{} is over the limit of {}", name, format_size(max_bytes));
  }
}

std::string read_file(const std::string& path, std::size_t max_bytes) {
  const auto name = quote(path);
  const auto what = "cannot read " + name;
  const Fd file(checked(::open(path.c_str(), O_RDONLY | O_CLOEXEC), what, Fault::invalid));
  return read_all(file.get(), name, max_bytes);
}

Fd open_unnamed_file(int folder_fd) {
  // O_TMPFILE would save the unlink, but NFS lacks it.
  const auto name = fmt::format(".shoal-scratch-{:016x}", random_u64());
  Fd file(checked(::openat(folder_fd, name.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600),
                  "cannot make a scratch file"));
  ::unlinkat(folder_fd, name.c_str(), 0);
  return file;
}

Fd open_temporary_folder() {
  const char* stated = std::getenv("TMPDIR");
  const char* path = stated != nullptr && *stated != '\0' ? stated : "/var/tmp";
  const auto what = fmt::format("cannot open the folder {}, which TMPDIR chooses for spilling", quote(path));
  return Fd(checked(::open(path, O_PATH | O_DIRECTORY | O_CLOEXEC), what, Fault::invalid));
}

std::string path_of(int fd) { return fmt::format("/proc/self/fd/{}", fd); }

std::uint64_t random_u64() {
  std::uint64_t value = 0;
  checked(TEMP_FAILURE_RETRY(::getrandom(&value, sizeof value, 0)), "cannot draw a random number");
  return value;
}

}  // namespace shoal
