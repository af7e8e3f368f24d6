#include "records/writer.hpp"

#include <algorithm>

namespace shoal::records {

void Writer::flush() {
  const std::string_view bytes(buffer_.data(), end_);
  end_ = buffer_.data();
  if (!bytes.empty()) next_.put_block({.bytes = bytes});
}

void Writer::make_room(std::size_t size) {
  flush();
  // A buffer that grew for one long record shrinks again.
  const std::size_t wanted = std::max(size, block_bytes_);
  if (buffer_.size() != wanted) buffer_ = Buffer(wanted);
  end_ = buffer_.data();
  limit_ = end_ + wanted;
}

void BlockSink::put(Records records) {
  for (const std::string_view record : records) packer_.add(record);
  packer_.flush();
}

}  // namespace shoal::records
