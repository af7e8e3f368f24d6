#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/system.hpp"
#include "records/buffer.hpp"

namespace shoal::files {

/// Writes a file from front to back in the way that costs the kernel least: in aligned pieces, which it
/// caches in large pages. It reserves no space ahead: to give back the rest, a file system that discards
/// freed blocks waits for all writes before them.
class Appender {
 public:
  /// Whether the disk gets the bytes on the way, which leaves a final sync almost nothing to do.
  enum class WriteBack { early, late };

  /// `what` starts every error message.
  explicit Appender(std::string what) : what_(std::move(what)) {}

  /// Goes on from `offset` in a file, once any earlier one is closed.
  void open(Fd file, std::uint64_t offset, WriteBack write_back);
  [[nodiscard]] bool is_open() const { return static_cast<bool>(file_); }

  void append(std::string_view bytes);
  [[nodiscard]] std::uint64_t position() const { return written_ + buffered_; }

  /// Makes all bytes visible to others that open the file, on other machines too.
  void flush();

  void close();

 private:
  void write(std::string_view bytes);
  void write_buffer();
  void send_to_disk(std::uint64_t least_bytes);

  std::string what_;
  records::Buffer buffer_;
  std::size_t buffered_ = 0;

  Fd file_;
  WriteBack write_back_ = WriteBack::late;
  // Offsets in the file.
  std::uint64_t written_ = 0;
  std::uint64_t sent_to_disk_ = 0;
};

}  // namespace shoal::files
