#include "files/interleave.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cstring>
#include <deque>

#include "base/error.hpp"
#include "base/units.hpp"
#include "files/appender.hpp"
#include "files/draft.hpp"

namespace shoal::files {
namespace {

/// The pieces that go through one view, read from front to back.
class Strand {
 public:
  Strand(const ViewSpec& spec, const Output& output)
      : spec_(spec), output_(output), view_(resolve(spec)), layout_(view_.whole()) {}

  void add(std::filesystem::path path, std::uint64_t bytes) {
    if (bytes != 0) pieces_.push_back({std::move(path), bytes});
    size_ += bytes;
  }

  [[nodiscard]] std::uint64_t element_bytes() const { return view_.element.bytes; }

  /// `writer` is such as `task 3`.
  void require_fit(std::string_view writer) const {
    if (view_.tiles ? size_ == layout_.size() : size_ <= layout_.size()) return;
    fail(Fault::failed, "{}: {} wrote {} elements, but the view holds {}", cannot_write(output_), writer,
         size_ / element_bytes(), layout_.size() / element_bytes());
  }

  /// An array is whole, even where no view shows it.
  [[nodiscard]] std::uint64_t file_bytes() const {
    if (spec_.is_array_block()) return layout_.extent();
    return size_ == 0 ? 0 : layout_.offset_of(size_ - 1) + 1;
  }

  /// Of the first byte that is not placed yet.
  [[nodiscard]] std::uint64_t next_offset() const {
    return placed_ == size_ ? Layout::max_bytes : layout_.offset_of(placed_);
  }

  /// Places what belongs in a chunk of the file. `packed` has the chunk's size.
  void place(std::span<char> chunk, std::uint64_t chunk_offset, char* packed) {
    const auto count = std::min(size_, layout_.visible_before(chunk_offset + chunk.size())) - placed_;
    if (count == 0) return;
    read({packed, count});
    layout_.scatter({packed, count}, placed_, chunk.data() + (next_offset() - chunk_offset));
    placed_ += count;
  }

 private:
  struct Source {
    std::filesystem::path path;
    std::uint64_t size = 0;
    std::uint64_t read = 0;
  };

  /// Opens a piece for each read, since there may be more views than descriptors.
  void read(std::span<char> into) {
    const auto what = cannot_write(output_);
    while (!into.empty()) {
      Source& piece = pieces_.front();
      const Fd file(checked(::open(piece.path.c_str(), O_RDONLY | O_CLOEXEC), what));
      const auto count = std::min<std::uint64_t>(into.size(), piece.size - piece.read);
      if (read_at(file.get(), into.first(count), piece.read, what) != count) fail_for_lost_data(output_);
      into = into.subspan(count);
      piece.read += count;
      if (piece.read == piece.size) pieces_.pop_front();
    }
  }

  const ViewSpec& spec_;
  const Output& output_;
  View view_;
  Layout layout_;
  std::deque<Source> pieces_;
  std::uint64_t size_ = 0;
  std::uint64_t placed_ = 0;
};

std::vector<Strand> strands_of(const Publication& publication, const Staging& staging) {
  const auto& output = publication.output;
  std::vector<Strand> strands;
  strands.reserve(output.views.specs.size());
  for (const auto& spec : output.views.specs) strands.emplace_back(spec, output);
  if (output.views.one_a_task && strands.size() != publication.tasks) {
    fail(Fault::failed, "{}: it has {} views for {} tasks", cannot_write(output), strands.size(),
         publication.tasks);
  }
  for (const auto& winner : publication.winners) {
    std::uint64_t found_bytes = 0;
    for (auto task = winner.tasks.first; task < winner.tasks.end; ++task) {
      Strand& strand = strands[output.views.one_a_task ? task : 0];
      const auto path = staging.find(piece_name(winner.lease, task));
      if (!path) continue;
      const auto bytes = std::filesystem::file_size(*path);
      if (bytes % strand.element_bytes() != 0) {
        fail(Fault::failed, "{}: task {} wrote {} bytes, which are not whole elements of {}",
             cannot_write(output), task, bytes, strand.element_bytes());
      }
      strand.add(*path, bytes);
      found_bytes += bytes;
    }
    if (found_bytes != winner.bytes) fail_for_lost_data(output);
  }
  for (std::size_t i = 0; i < strands.size(); ++i) {
    strands[i].require_fit(output.views.one_a_task ? fmt::format("task {}", i) : "the tasks");
  }
  return strands;
}

}  // namespace

void interleave_pieces(const Publication& publication, const Staging& staging) {
  constexpr std::uint64_t page_bytes = 4 * kib;
  auto strands = strands_of(publication, staging);
  std::uint64_t file_bytes = 0;
  for (const auto& strand : strands) file_bytes = std::max(file_bytes, strand.file_bytes());

  // A chunk stays in the cache if it can, and is large enough to repay the opening of each piece.
  const auto chunk_bytes = std::clamp<std::uint64_t>(strands.size() * 64 * kib, 256 * kib, 32 * mib);
  const records::Buffer chunk(chunk_bytes);
  const records::Buffer packed(chunk_bytes);
  const auto what = cannot_write(publication.output);
  Appender appender(what);
  for (;;) {
    const auto next = std::ranges::min_element(strands, {}, &Strand::next_offset)->next_offset();
    if (next == Layout::max_bytes) break;
    const auto offset = next - next % page_bytes;
    const std::span bytes(chunk.data(), std::min(chunk_bytes, file_bytes - offset));
    std::memset(bytes.data(), 0, bytes.size());
    for (auto& strand : strands) strand.place(bytes, offset, packed.data());

    // What is passed over stays a hole.
    if (appender.is_open() && appender.position() != offset) appender.close();
    if (!appender.is_open()) appender.open(open_draft(staging, what), offset, Appender::WriteBack::early);
    appender.append({bytes.data(), bytes.size()});
  }
  if (appender.is_open()) appender.close();
  open_draft(staging, what);
  std::filesystem::resize_file(staging.draft(), file_bytes);
}

}  // namespace shoal::files
