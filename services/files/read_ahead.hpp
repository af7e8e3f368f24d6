#pragma once

#include <future>
#include <string_view>

#include "files/archive_stream.hpp"
#include "records/buffer.hpp"

namespace shoal::files {

/// Unpacks an archive on another thread, a little ahead of its reader, as `zcat |` would. No second task can
/// help with that file.
class ReadAhead {
 public:
  /// Nothing else may use the stream while this lives.
  explicit ReadAhead(ArchiveStream& stream);

  /// As `ArchiveStream::read`.
  std::size_t read(std::span<char> into);

 private:
  void start_next();

  ArchiveStream& stream_;
  records::Buffer ready_;
  std::string_view unread_;  ///< Of `ready_`.
  records::Buffer filling_;
  /// Comes last, since its destructor waits for the thread. Not valid after the end.
  std::future<std::size_t> filled_bytes_;
};

}  // namespace shoal::files
