#include "files/viewed_file.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace shoal::files {
namespace {

/// Up to this stretch, reading the holes too costs less than mapping.
constexpr std::uint64_t most_sieved_bytes = 64 * kib;
/// A sink finds this much in the second-level cache.
constexpr std::uint64_t packed_block_bytes = 128 * kib;
constexpr std::uint64_t direct_block_bytes = mib;

/// Throws unless the file holds exactly the array that its header describes.
void require_whole_array(const Preamble& preamble, const InputFile& file) {
  const auto& array = *preamble.array;
  const auto bytes = resolve({.etype = array.element, .shape = array.shape}).tile.size();
  const auto held = file.size() - preamble.bytes;
  if (held == bytes) return;
  file.fail_at(preamble.bytes + std::min(held, bytes),
               fmt::format("the header describes an array of {} bytes, but {} follow it", bytes, held));
}

}  // namespace

ViewedFile::ViewedFile(const InputFile& file, const View& view)
    : file_(file), element_(view.element), layout_(view.whole()), size_(layout_.visible_before(file.size())) {
  const bool bounded = view.tiles && layout_.size() != 0;
  const auto needed = bounded ? layout_.offset_of(layout_.size() - 1) + 1 : view.displacement;
  if (needed > file.size()) {
    fail(Fault::invalid, "{} ends at byte {}, but the view needs {} bytes", quote(file.path()), file.size(),
         needed);
  }
  if (const auto excess = size_ % element_.bytes; excess != 0) {
    file.fail_at(
        layout_.offset_of(size_ - excess),
        fmt::format("the last element has only {} of its {} bytes; are displacement and etype right?", excess,
                    element_.bytes));
  }
}

template <class Action>
void ViewedFile::use_window(std::uint64_t offset, Action action) {
  bool backed = false;
  try {
    backed = window_->use(offset, action);
  } catch (const Error&) {
    // A sink that choked on a file that shrank knows less of the cause.
    file_.require_unchanged(offset);
    throw;
  }
  if (!backed) window_.reset();
  file_.require_unchanged(offset);
  if (!backed) file_.fail_at(offset, "the file system could not read the data here or soon after");
}

void ViewedFile::read(std::uint64_t first, std::span<char> into) {
  if (into.empty()) return;
  const auto begin = layout_.offset_of(first);
  const auto stretch = layout_.offset_of(first + into.size() - 1) + 1 - begin;
  if (stretch == into.size()) return file_.read(into, begin);
  if (stretch <= most_sieved_bytes && !(window_ && window_->covers(begin))) {
    sieve_.reserve(stretch);
    file_.read({sieve_.data(), stretch}, begin);
    return layout_.gather(sieve_.data(), first, into);
  }
  while (!into.empty()) {
    const auto count = std::min<std::uint64_t>(into.size(), map(first));
    use_window(layout_.offset_of(first),
               [&](const char* spread) { layout_.gather(spread, first, into.first(count)); });
    first += count;
    into = into.subspan(count);
  }
}

void ViewedFile::feed(Range range, records::Buffer& buffer, Sink& sink) {
  buffer.reserve(packed_block_bytes);
  for (auto first = range.begin; first < range.end && !sink.satisfied();) {
    auto count = std::min({range.end - first, layout_.run_at(first), direct_block_bytes});
    if (count > most_sieved_bytes) {
      // The padding must be mapped too.
      const auto mapped = map(first);
      count = std::min(count, mapped - std::min<std::uint64_t>(mapped, padding_bytes));
    }
    if (count > most_sieved_bytes) {
      use_window(layout_.offset_of(first), [&](const char* bytes) { sink.put_bytes({bytes, count}); });
    } else {
      count = std::min(range.end - first, packed_block_bytes);
      read(first, {buffer.data(), count});
      sink.put_bytes({buffer.data(), count});
    }
    first += count;
  }
}

std::uint64_t ViewedFile::map(std::uint64_t first) {
  if (const auto offset = layout_.offset_of(first); !window_ || !window_->covers(offset)) {
    window_.emplace(file_.descriptor(), FileWindow::around(offset, file_.size()), FileWindow::Access::read,
                    "cannot map " + quote(file_.path()));
  }
  return layout_.visible_before(window_->range().end) - first;
}

View view_of(ViewSpec spec, const Preamble& preamble, const InputFile& file) {
  try {
    if (const auto& array = preamble.array) {
      require_whole_array(preamble, file);
      if (!spec.displacement) spec.displacement = preamble.bytes;
      if (!spec.etype) spec.etype = array->element;
      if (!spec.big_endian) spec.big_endian = array->element.big_endian;
      if (spec.is_array_block()) {
        if (spec.shape.empty()) spec.shape = array->shape;
        if (array->column_major && spec.shape == array->shape) {
          for (auto* sizes : {&spec.shape, &spec.start, &spec.count}) std::ranges::reverse(*sizes);
        }
      }
    }
    return resolve(spec);
  } catch (const Error& error) {
    if (error.fault() != Fault::invalid) throw;
    fail(Fault::invalid, "the view of {} is impossible: {}", quote(file.path()), error.what());
  }
}

}  // namespace shoal::files
