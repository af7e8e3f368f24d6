#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/system.hpp"
#include "files/stamp.hpp"

namespace shoal::files {

/// A listed file, open for reading. It gives only bytes that the file held when it was listed.
///
/// It is read and not mapped, since a mapped file that shrinks would crash the process.
class InputFile {
 public:
  /// `path` outlives the object.
  InputFile(const char* path, const Stamp& listed);

  [[nodiscard]] std::uint64_t size() const { return listed_.size_bytes; }

  /// Fills `into`, which ends within `size()`.
  void read(std::span<char> into, std::uint64_t offset) const;

  /// At least one byte from an offset below `size()`. They stay cached for `read`, and valid until the next
  /// call.
  std::string_view peek(std::uint64_t offset);

  /// Throws an error that gives the file and the offset.
  [[noreturn]] void fail_at(std::uint64_t offset, std::string_view problem) const;

 private:
  void require_unchanged(std::uint64_t offset) const;

  const char* path_;
  Stamp listed_;
  Fd fd_;
  std::string window_;
  std::uint64_t window_offset_ = 0;
};

}  // namespace shoal::files
