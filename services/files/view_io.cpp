// The SDK's readers and writers of views.

#include "files/view_io.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "files/viewed_file.hpp"
#include "shoal/view.hpp"

namespace shoal {
namespace {

files::Stamp stamp_now(const std::string& path) {
  struct stat status{};
  checked(::stat(path.c_str(), &status), "cannot read " + quote(path), Fault::invalid);
  return files::stamp_of(status);
}

/// Whether all writers of the file share one page cache. Otherwise a mapping would send whole pages to the
/// server, with stale copies of others' bytes.
bool is_on_local_disk(int fd) {
  constexpr std::array<std::uint32_t, 4> local{EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                               TMPFS_MAGIC};
  struct statfs system{};
  return ::fstatfs(fd, &system) == 0 &&
         std::ranges::count(local, static_cast<std::uint32_t>(system.f_type)) != 0;
}

}  // namespace

void files::require_room(const Layout& layout, std::uint64_t element_bytes, std::uint64_t position,
                         std::uint64_t bytes, std::string_view what) {
  if (bytes % element_bytes != 0) {
    fail(Fault::invalid, "{}: {} bytes are not whole elements of {}", what, bytes, element_bytes);
  }
  const auto capacity = layout.size() / element_bytes;
  const auto count = bytes / element_bytes;
  if (position > capacity || count > capacity - position) {
    fail(Fault::invalid, "{}: {} elements at position {} pass the view's end at {}", what, count, position,
         capacity);
  }
}

struct ViewReader::State {
  State(std::string name, const View& view)
      : path(std::move(name)), file(path.c_str(), stamp_now(path)), visible(file, view) {}

  std::string path;
  files::InputFile file;
  files::ViewedFile visible;
  std::uint64_t position = 0;
};

ViewReader::ViewReader(const std::string& path, const View& view)
    : state_(std::make_unique<State>(path, view)) {}

ViewReader::~ViewReader() = default;

std::uint64_t ViewReader::size() const { return state_->visible.size() / state_->visible.element().bytes; }

std::size_t ViewReader::read_at(std::uint64_t position, std::span<char> into) {
  if (position >= size()) return 0;
  const std::size_t element_bytes = state_->visible.element().bytes;
  const auto count = std::min<std::uint64_t>(into.size() / element_bytes, size() - position);
  state_->visible.read(position * element_bytes, into.first(count * element_bytes));
  return count;
}

std::size_t ViewReader::read(std::span<char> into) {
  const auto count = read_at(state_->position, into);
  state_->position += count;
  return count;
}

struct ViewWriter::State {
  State(const std::string& path, const View& view)
      : layout(view.whole()),
        element_bytes(view.element.bytes),
        what("cannot write " + quote(path)),
        file(checked(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666), what)),
        can_map(is_on_local_disk(file.get())) {}

  /// Writes the bytes that fall in one window, if they are many small pieces. Returns how many, or 0.
  std::size_t write_mapped(std::uint64_t first, std::span<const char> bytes) {
    constexpr std::uint64_t least_pieces = 8;
    constexpr std::uint64_t most_stride_bytes = 4096;
    if (!can_map || bytes.size() < least_pieces * layout.run_at(first)) return 0;
    const auto begin = layout.offset_of(first);
    const auto range = files::FileWindow::around(begin, layout.offset_of(first + bytes.size() - 1) + 1);
    const auto count = layout.visible_before(range.end) - first;
    const auto end = layout.offset_of(first + count - 1) + 1;
    if ((end - begin) / most_stride_bytes * layout.run_at(first) > count) return 0;
    // Unlike ftruncate, this cannot undo what another writer has added meanwhile.
    if (::fallocate(file.get(), 0, static_cast<off_t>(begin), static_cast<off_t>(end - begin)) < 0) return 0;

    files::FileWindow window(file.get(), range, files::FileWindow::Access::write, what);
    if (!window.use(begin, [&](char* spread) { layout.scatter(bytes.first(count), first, spread); })) {
      fail(Fault::failed, "{} at byte {}: the file shrank, or the file system failed", what, begin);
    }
    return count;
  }

  std::size_t write_run(std::uint64_t first, std::span<const char> bytes) const {
    const auto count = std::min<std::uint64_t>(bytes.size(), layout.run_at(first));
    write_all_at(file.get(), {bytes.data(), count}, layout.offset_of(first), what);
    return count;
  }

  Layout layout;
  std::uint64_t element_bytes;
  std::string what;
  Fd file;
  bool can_map;
  std::uint64_t position = 0;
};

ViewWriter::ViewWriter(const std::string& path, const View& view)
    : state_(std::make_unique<State>(path, view)) {}

ViewWriter::~ViewWriter() = default;

void ViewWriter::write_at(std::uint64_t position, std::span<const char> elements) {
  auto& state = *state_;
  files::require_room(state.layout, state.element_bytes, position, elements.size(), state.what);
  for (auto first = position * state.element_bytes; !elements.empty();) {
    auto written = state.write_mapped(first, elements);
    if (written == 0) written = state.write_run(first, elements);
    first += written;
    elements = elements.subspan(written);
  }
}

void ViewWriter::write(std::span<const char> elements) {
  write_at(state_->position, elements);
  state_->position += elements.size() / state_->element_bytes;
}

void ViewWriter::sync() { checked(::fsync(state_->file.get()), state_->what); }

}  // namespace shoal
