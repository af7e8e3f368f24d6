#include "files/appender.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cassert>

#include "base/units.hpp"

namespace shoal::files {
namespace {

constexpr std::uint64_t piece_bytes = 256 * kib;
constexpr std::uint64_t write_back_bytes = 4 * mib;
/// At a task's end. Less than this is left to the final sync, which takes many such rests at once.
constexpr std::uint64_t least_sent_rest_bytes = 512 * kib;

}  // namespace

void Appender::open(Fd file, std::uint64_t offset, WriteBack write_back) {
  assert(!is_open());
  buffer_.reserve(piece_bytes);
  file_ = std::move(file);
  write_back_ = write_back;
  written_ = sent_to_disk_ = offset;
}

void Appender::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto to_boundary = piece_bytes - position() % piece_bytes;
    if (buffered_ == 0 && bytes.size() >= to_boundary) {
      const auto direct = std::min(bytes.size(), write_back_bytes) - to_boundary;
      const auto pieces = bytes.substr(0, to_boundary + direct / piece_bytes * piece_bytes);
      write(pieces);
      bytes.remove_prefix(pieces.size());
    } else {
      const auto copied = bytes.copy(buffer_.data() + buffered_, to_boundary);
      buffered_ += copied;
      bytes.remove_prefix(copied);
      if (copied == to_boundary) write_buffer();
    }
  }
}

void Appender::flush() {
  write_buffer();
  send_to_disk(least_sent_rest_bytes);
  // NFS sends its cache to the server, and reports a full disk, whenever a descriptor is closed.
  checked(::close(checked(::fcntl(file_.get(), F_DUPFD_CLOEXEC, 0), what_)), what_);
}

void Appender::close() {
  write_buffer();
  send_to_disk(least_sent_rest_bytes);
  checked(::close(file_.release()), what_);
}

void Appender::write(std::string_view bytes) {
  write_all_at(file_.get(), bytes, written_, what_);
  written_ += bytes.size();
  send_to_disk(write_back_bytes);
}

// This is a hint. Where it fails, the final sync tells what matters.
void Appender::send_to_disk(std::uint64_t least_bytes) {
  if (write_back_ != WriteBack::early || written_ - sent_to_disk_ < least_bytes) return;
  ::sync_file_range(file_.get(), static_cast<off_t>(sent_to_disk_),
                    static_cast<off_t>(written_ - sent_to_disk_), SYNC_FILE_RANGE_WRITE);
  sent_to_disk_ = written_;
}

void Appender::write_buffer() {
  if (buffered_ != 0) write({buffer_.data(), std::exchange(buffered_, 0)});
}

}  // namespace shoal::files
