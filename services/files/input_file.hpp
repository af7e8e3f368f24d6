#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/system.hpp"
#include "files/stamp.hpp"
#include "shoal/format.hpp"

namespace shoal::files {

/// Opens one file after another. Those of one folder are spared the walk to it.
class Opener {
 public:
  /// Sets `errno` if it fails.
  Fd open(const char* path);

 private:
  std::string prefix_;  ///< Of the last file, with its final slash.
  Fd folder_;
};

/// A listed file, open for reading. It gives only bytes that the file held when it was listed.
class InputFile final : public File {
 public:
  /// `path` outlives the object.
  InputFile(const char* path, const Stamp& listed, Opener* opener = nullptr);

  [[nodiscard]] std::string_view path() const override { return path_; }
  [[nodiscard]] std::uint64_t size() const override { return listed_.size_bytes; }
  [[nodiscard]] const Stamp& stamp() const { return listed_; }
  void read(std::span<char> into, std::uint64_t offset) const override;
  /// The bytes stay cached for `read`.
  std::string_view peek(std::uint64_t offset) override;

  // Whoever reads through these two calls `require_unchanged` afterwards.
  void read_unchecked(std::span<char> into, std::uint64_t offset) const;
  [[nodiscard]] int descriptor() const { return fd_.get(); }
  void require_unchanged(std::uint64_t offset) const;

  /// Throws an error that gives the file and the offset.
  [[noreturn]] void fail_at(std::uint64_t offset, std::string_view problem) const;

 private:
  const char* path_;
  Stamp listed_;
  Fd fd_;
  std::string window_;
  std::uint64_t window_offset_ = 0;
};

}  // namespace shoal::files
