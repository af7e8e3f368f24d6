#include "operators/spill.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "records/cursor.hpp"

namespace shoal::operators {

void SpillFile::put_block(const Block& block) {
  write_all_at(fd(), block.bytes, size_, "cannot spill records to a scratch file");
  size_ += block.bytes.size();
}

std::string_view SpillReader::next_block() {
  while (unread_.start < unread_.end) {
    const std::size_t wanted = std::min<std::uint64_t>(buffer_.size(), unread_.end - unread_.start);
    const std::string_view bytes(buffer_.data(), read_at(file_.fd(), {buffer_.data(), wanted}, unread_.start,
                                                         "cannot read a scratch file"));
    // A record that the buffer cuts is read again next time.
    const std::size_t whole = records::whole_record_bytes(bytes, file_.format());
    unread_.start += whole;
    if (whole != 0) return bytes.substr(0, whole);
    if (bytes.size() < buffer_.size()) fail(Fault::failed, "a scratch file ends in the middle of a record");
    buffer_.reserve(2 * buffer_.size());
  }
  return {};
}

}  // namespace shoal::operators
