#pragma once

#include "records/lanes.hpp"
#include "tables/duckdb.hpp"

namespace shoal::tables {

/// Makes one of DuckDB's texts with no call. A long one points at `lasting`, which has the same bytes.
inline void set_text(duckdb_string_t& text, std::string_view padded, const char* lasting) {
  using records::Bytes16;
  text.value.inlined.length = padded.size();
  if (padded.size() > most_inlined_bytes) {
    padded.copy(text.value.pointer.prefix, sizeof text.value.pointer.prefix);
    text.value.pointer.ptr = const_cast<char*>(lasting);
    return;
  }
  // DuckDB compares all of the inlined bytes.
  constexpr Bytes16 lanes{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const Bytes16 bytes = records::load<Bytes16>(padded) &
                        std::bit_cast<Bytes16>(lanes < static_cast<std::uint8_t>(padded.size()));
  std::memcpy(text.value.inlined.inlined, &bytes, most_inlined_bytes);
}

}  // namespace shoal::tables
