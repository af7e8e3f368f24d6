#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/units.hpp"

namespace shoal::blocks {

/// The unit in which a pool is lent and spilled: one huge page.
inline constexpr std::size_t segment_bytes = 2 * mib;

/// A pool's memfd, mapped whole and once. Segments are recycled inside it, so they cost no further mapping.
class Mapping {
 public:
  explicit Mapping(int memfd);
  ~Mapping();
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;

  /// Throws if the range lies outside the pool.
  [[nodiscard]] std::span<char> at(std::uint64_t offset, std::size_t bytes) const;

 private:
  std::span<char> reserved_;
  std::span<char> pool_;
};

/// Backs whole segments with huge pages, which are ten times cheaper to fill, map and free than small ones.
void use_huge_pages(std::span<char> segments);
/// The same for segments that each have a page already. It keeps their contents.
void collapse_pages(std::span<char> segments);

}  // namespace shoal::blocks
