#include "files/archive_stream.hpp"

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "base/units.hpp"

namespace shoal::files {

ArchiveStream::ArchiveStream(Compression compression)
    : compression_(compression), unpacker_(make_unpacker(compression)), buffer_(256 * kib) {}

void ArchiveStream::open(const InputFile& file) {
  file_ = &file;
  input_ = {};
  fetched_bytes_ = 0;
  in_member_ = false;
  if (!begin_member()) file.fail_at(0, fmt::format("the file holds no {} data", name_of(compression_)));
}

std::size_t ArchiveStream::read(std::span<char> into) {
  auto rest = into;
  while (!rest.empty() && (in_member_ || begin_member())) {
    if (input_.empty()) refill();
    if (!step(rest)) {
      file_->fail_at(stored_position(), fmt::format("the {} data is cut short", name_of(compression_)));
    }
  }
  return into.size() - rest.size();
}

bool ArchiveStream::begin_member() {
  for (;;) {
    // Half of the buffer holds any header.
    if (input_.size() < buffer_.size() / 2) refill();
    if (input_.empty()) return false;
    if (input_.front() != '\0') break;
    // Tapes pad a gzip file with zeros. A member after them would mean that one was wiped out.
    if (compression_ != Compression::gzip || input_.find_first_not_of('\0') != std::string_view::npos) break;
    input_.remove_prefix(input_.size() - (fetched_bytes_ < file_->size() ? 1 : 0));
  }
  unpacker_->begin_member();
  in_member_ = true;
  return true;
}

bool ArchiveStream::step(std::span<char>& output) {
  const auto before = input_.size() + output.size();
  try {
    in_member_ = !unpacker_->step(input_, output, false);
  } catch (const Error& error) {
    file_->fail_at(stored_position(),
                   fmt::format("cannot unpack the {} data: {}", name_of(compression_), error.what()));
  }
  return !in_member_ || input_.size() + output.size() < before;
}

void ArchiveStream::refill() {
  const auto kept = input_.size();
  const auto count = std::min<std::uint64_t>(buffer_.size() - kept, file_->size() - fetched_bytes_);
  if (count == 0) return;
  if (kept != 0) std::memmove(buffer_.data(), input_.data(), kept);
  file_->read({buffer_.data() + kept, count}, fetched_bytes_);
  fetched_bytes_ += count;
  input_ = {buffer_.data(), kept + count};
}

}  // namespace shoal::files
