#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "records/buffer.hpp"

namespace shoal::supersteps {

/// A file of byte strings. Users keep these across releases, so version 1 must always stay readable:
///
///     "SHOALCKP", u32 version, u32 parts, u64 size of each part, the parts, u64 XXH3 of all that precedes
///
/// Numbers are little-endian. Every version starts with the same eight bytes and ends with the same checksum.
class CheckpointFile {
 public:
  static constexpr std::uint32_t version = 1;

  /// Returns once the file is on the disk. Its name is not, until its folder is synced.
  static void write(const std::string& path, std::span<const std::string_view> parts);

  /// Nothing if the file is missing or damaged. Throws if it cannot be read, or is from a later release.
  static std::optional<CheckpointFile> read(const std::string& path);

  [[nodiscard]] std::span<const std::string_view> parts() const { return parts_; }

 private:
  records::Buffer bytes_;
  std::vector<std::string_view> parts_;
};

/// XXH3, whose values are fixed by its specification.
std::uint64_t stable_hash(std::string_view bytes, std::uint64_t seed);

}  // namespace shoal::supersteps
