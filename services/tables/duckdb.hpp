#pragma once

#include <duckdb.h>

#include <memory>
#include <span>
#include <string_view>

#include "base/module.hpp"

// It is newer than the header.
extern "C" void duckdb_unsafe_vector_assign_string_element_len(duckdb_vector, idx_t, const char*, idx_t);

/// DuckDB's C interface. Loading and opening it cost 35 ms and 46 MB, so that waits until the first call.
namespace shoal::tables {

const Library& duckdb_library();
/// DuckDB would do so halfway through opening its first database, where it takes a third of the time.
void build_duckdb_grammar();

/// `DUCKDB(query)` is the function `duckdb_query`.
#define DUCKDB(name)                                                                                      \
  ([]() -> decltype(&duckdb_##name) {                                                                     \
    static constinit ::shoal::Imported<decltype(duckdb_##name)> imported(::shoal::tables::duckdb_library, \
                                                                         "duckdb_" #name);                \
    return imported;                                                                                      \
  }())

/// Owns one of DuckDB's handles, whose `destroy` function takes its address.
template <class Handle>
auto owned(Handle handle, void (*destroy)(Handle*)) {
  return std::shared_ptr<std::remove_pointer_t<Handle>>(handle, [destroy](Handle old) { destroy(&old); });
}

using LogicalType = std::shared_ptr<std::remove_pointer_t<duckdb_logical_type>>;

inline LogicalType own_type(duckdb_logical_type type) { return owned(type, DUCKDB(destroy_logical_type)); }
inline LogicalType simple_type(duckdb_type id) { return own_type(DUCKDB(create_logical_type)(id)); }

/// The most rows in a vector.
inline constexpr std::size_t vector_rows = 2048;
inline constexpr std::size_t most_inlined_bytes = 12;

inline std::string_view text_of(const duckdb_string_t& text) {
  const auto size = text.value.inlined.length;
  return {size <= most_inlined_bytes ? text.value.inlined.inlined : text.value.pointer.ptr, size};
}

/// Copies a text that is known to be UTF-8.
inline void assign_text(duckdb_vector vector, std::size_t row, std::string_view text) {
  DUCKDB(unsafe_vector_assign_string_element_len)(vector, row, text.data(), text.size());
}

inline void set_null(duckdb_vector vector, std::size_t row) {
  DUCKDB(vector_ensure_validity_writable)(vector);
  DUCKDB(validity_set_row_invalid)(DUCKDB(vector_get_validity)(vector), row);
}

/// A flat vector, to be read.
template <class Value>
class Values {
 public:
  explicit Values(duckdb_vector vector)
      : data_(static_cast<const Value*>(DUCKDB(vector_get_data)(vector))),
        validity_(DUCKDB(vector_get_validity)(vector)) {}
  explicit Values(std::span<const Value> values) : data_(values.data()), validity_(nullptr) {}
  Values(duckdb_data_chunk chunk, std::size_t column)
      : Values(DUCKDB(data_chunk_get_vector)(chunk, column)) {}

  [[nodiscard]] bool may_have_nulls() const { return validity_ != nullptr; }
  [[nodiscard]] bool is_null(std::size_t row) const {
    return validity_ != nullptr && (validity_[row / 64] >> row % 64 & 1) == 0;
  }
  const Value& operator[](std::size_t row) const { return data_[row]; }

 private:
  const Value* data_;
  const std::uint64_t* validity_;
};

using Texts = Values<duckdb_string_t>;

}  // namespace shoal::tables
