#include "tables/duckdb.hpp"

#include <zstd.h>

#include <filesystem>

#include "base/module.hpp"

/// DuckDB unpacks Parquet's pages with this function of its own copy of zstd, which is built for the oldest
/// processors. The program exports it, so the loader gives DuckDB the system's instead.
namespace duckdb_zstd {

// NOLINTNEXTLINE(readability-identifier-naming)
std::size_t ZSTD_decompress(void* out, std::size_t capacity, const void* packed, std::size_t size) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  return context ? ZSTD_decompressDCtx(context.get(), out, capacity, packed, size)
                 : ::ZSTD_decompress(out, capacity, packed, size);
}

}  // namespace duckdb_zstd

namespace shoal::tables {

const Library& duckdb_library() {
  static const Library library(
      std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib/libduckdb.so",
      "SQL needs DuckDB 2.0 in lib/ beside the program's folder");
  return library;
}

void build_duckdb_grammar() {
  // The first returns a shared pointer, and the second a reference. Each builds a static variable.
  if (void* grammar = duckdb_library().find_optional("_ZN6duckdb15CompiledGrammar14DefaultGrammarEv"))
    reinterpret_cast<std::shared_ptr<const void> (*)()>(grammar)();
  if (void* keywords = duckdb_library().find_optional("_ZN6duckdb19DuckDBKeywordHelper8InstanceEv"))
    reinterpret_cast<const void* (*)()>(keywords)();
}

}  // namespace shoal::tables
