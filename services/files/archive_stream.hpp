#pragma once

#include <memory>

#include "files/compression.hpp"
#include "files/input_file.hpp"
#include "records/buffer.hpp"

namespace shoal::files {

/// Unpacks every member of one compressed file after another, in the same working memory.
class ArchiveStream {
 public:
  explicit ArchiveStream(Compression compression);

  /// Starts on a file, which stays open while it is read.
  void open(const InputFile& file);

  /// Returns the bytes unpacked, which are fewer than asked for only at the end.
  std::size_t read(std::span<char> into);

 private:
  /// Returns false at the end of the file.
  bool begin_member();
  /// Returns false if it could do nothing, for lack of input.
  bool step(std::span<char>& output);
  void refill();
  [[nodiscard]] std::uint64_t stored_position() const { return fetched_bytes_ - input_.size(); }

  Compression compression_;
  std::unique_ptr<Coder> unpacker_;
  records::Buffer buffer_;

  const InputFile* file_ = nullptr;
  std::string_view input_;  ///< What is fetched and not yet unpacked.
  std::uint64_t fetched_bytes_ = 0;
  bool in_member_ = false;
};

}  // namespace shoal::files
