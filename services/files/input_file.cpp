#include "files/input_file.hpp"

#include <fcntl.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "files/names.hpp"

namespace shoal::files {
namespace {

// With O_NONBLOCK, a pipe that has taken the file's place cannot make the task hang.
Fd open_input(int folder, const char* path) {
  return Fd(::openat(folder, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

}  // namespace

Fd Opener::open(const char* path) {
  const auto prefix = folder_prefix(path);
  if (prefix != prefix_) {
    prefix_ = prefix;
    folder_.reset();
  } else if (!folder_ && !prefix.empty()) {
    folder_.reset(::open(prefix_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  }
  return folder_ ? open_input(folder_.get(), path + prefix.size()) : open_input(AT_FDCWD, path);
}

InputFile::InputFile(const char* path, const Stamp& listed, Opener* opener)
    : path_(path), listed_(listed), fd_(opener != nullptr ? opener->open(path) : open_input(AT_FDCWD, path)) {
  if (!fd_) throw_system_error("cannot read " + quote(path));
  if (size() == 0) require_unchanged(0);
}

void InputFile::read(std::span<char> into, std::uint64_t offset) const {
  if (offset >= window_offset_ && offset + into.size() <= window_offset_ + window_.size()) {
    window_.copy(into.data(), into.size(), offset - window_offset_);
    return;
  }
  read_unchecked(into, offset);
  // A write moves the file's time before it changes a byte, so a check after the read covers the read.
  require_unchanged(offset + into.size());
}

void InputFile::read_unchecked(std::span<char> into, std::uint64_t offset) const {
  std::size_t count = 0;
  try {
    count = read_at(fd_.get(), into, offset, "cannot read");
  } catch (const Error& error) {
    fail_at(offset, error.what());
  }
  if (count == into.size()) return;
  require_unchanged(offset + count);
  fail_at(offset + count, "the file ends here, before the size that it reports");
}

std::string_view InputFile::peek(std::uint64_t offset) {
  constexpr std::uint64_t first_bytes = kib;
  constexpr std::uint64_t most_bytes = 256 * kib;
  const auto window_end = window_offset_ + window_.size();
  if (offset < window_offset_ || offset >= window_end) {
    // A search that goes on past the window is in a long record.
    const auto wanted = std::clamp(offset == window_end ? 2 * window_.size() : 0, first_bytes, most_bytes);
    auto bytes = std::exchange(window_, {});
    bytes.resize(std::min(wanted, size() - offset));
    read(bytes, offset);
    window_ = std::move(bytes);
    window_offset_ = offset;
  }
  return std::string_view(window_).substr(offset - window_offset_);
}

void InputFile::fail_at(std::uint64_t offset, std::string_view problem) const {
  fail(Fault::failed, "{}, at byte {}: {}", quote(path_), offset, problem);
}

void InputFile::require_unchanged(std::uint64_t offset) const {
  struct stat status{};
  if (::fstat(fd_.get(), &status) < 0) throw_system_error("cannot read " + quote(path_));
  const auto now = stamp_of(status);
  if (now == listed_) return;
  const auto change = now.inode != listed_.inode ? "was replaced"
                      : now.size_bytes == size()
                          ? "changed"
                          : fmt::format("changed from {} to {} bytes", size(), now.size_bytes);
  fail_at(offset,
          fmt::format("the file {} while the job ran; run it again once the file is at rest", change));
}

}  // namespace shoal::files
