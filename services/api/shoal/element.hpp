#pragma once

#include <cstdint>

namespace shoal {

/// The type of a binary file's numbers.
struct Element {
  enum class Kind : std::uint8_t { unsigned_integer, signed_integer, floating };

  Kind kind = Kind::unsigned_integer;
  std::uint8_t bytes = 1;  ///< 1, 2, 4 or 8; a floating one has 4 or 8.
  bool big_endian = false;

  bool operator==(const Element&) const = default;
};

}  // namespace shoal
