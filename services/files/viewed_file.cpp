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
/// From this length on, a system call for each run costs less than the page tables of a mapping.
constexpr std::uint64_t least_read_bytes = 32 * kib;

/// Throws unless the file holds exactly the array that its header describes.
void require_whole_array(const Preamble& preamble, const InputFile& file) {
  const auto& array = *preamble.array;
  const auto bytes = resolve({.etype = array.element, .shape = array.shape}).tile.size();
  const auto held = file.size() - preamble.bytes;
  if (held == bytes) return;
  file.fail_at(preamble.bytes + std::min(held, bytes),
               fmt::format("the header describes an array of {} bytes, but {} follow it", bytes, held));
}

/// Throws unless the view shows the array's own elements.
void require_agreement(const ViewSpec& spec, std::uint64_t header_bytes, Element stored) {
  constexpr std::string_view remedy = R"(or state format = "bytes" to ignore the header)";
  Element stated = spec.etype.value_or(stored);
  stated.big_endian = stored.bytes > 1 ? spec.big_endian.value_or(stored.big_endian) : stored.big_endian;
  if (stated != stored) {
    fail(Fault::invalid, R"(the array holds {}, not {}; remove "etype" and "endian", {})", name_of(stored),
         name_of(stated), remedy);
  }
  const auto displacement = spec.displacement.value_or(header_bytes);
  if (displacement < header_bytes || (displacement - header_bytes) % stored.bytes != 0) {
    fail(Fault::invalid,
         R"(no element starts at byte {}, since the array starts at byte {}; remove "displacement", {})",
         displacement, header_bytes, remedy);
  }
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

void ViewedFile::read(std::uint64_t first, std::span<char> into) {
  while (!into.empty()) {
    const auto begin = layout_.offset_of(first);
    auto count = read_runs(first, into);
    if (count == 0) count = read_pieces(first, into);
    file_.require_unchanged(begin);
    first += count;
    into = into.subspan(count);
  }
}

void ViewedFile::feed(Range range, records::Buffer& buffer, Sink& sink) {
  buffer.reserve(packed_block_bytes);
  char* const packed = buffer.data();
  for (auto first = range.begin; first < range.end && !sink.satisfied(); first += packed_block_bytes) {
    const auto count = std::min(range.end - first, packed_block_bytes);
    read(first, {packed, count});
    sink.put_bytes({packed, count});
  }
}

std::size_t ViewedFile::read_runs(std::uint64_t first, std::span<char> into) {
  std::size_t done = 0;
  while (done < into.size()) {
    const auto run = std::min<std::uint64_t>(layout_.run_at(first + done), into.size() - done);
    // A read may start or end anywhere in a long run.
    const bool is_short = run < least_read_bytes && done + run < into.size();
    if (is_short && (done != 0 || layout_.run_at(first + run) < least_read_bytes)) break;
    file_.read_unchecked(into.subspan(done, run), layout_.offset_of(first + done));
    done += run;
  }
  return done;
}

std::size_t ViewedFile::read_pieces(std::uint64_t first, std::span<char> into) {
  const auto begin = layout_.offset_of(first);
  const auto stretch = layout_.offset_of(first + into.size() - 1) + 1 - begin;
  if (stretch <= most_sieved_bytes && !(window_ && window_->covers(begin))) {
    sieve_.reserve(stretch);
    file_.read_unchecked({sieve_.data(), stretch}, begin);
    layout_.gather(sieve_.data(), first, into);
    return into.size();
  }
  const auto count = std::min<std::uint64_t>(into.size(), map(first));
  if (!window_->use(begin, [&](const char* spread) { layout_.gather(spread, first, into.first(count)); })) {
    window_.reset();
    file_.require_unchanged(begin);
    file_.fail_at(begin, "the file system could not read the data here or soon after");
  }
  return count;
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
      require_agreement(spec, preamble.bytes, array->element);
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
