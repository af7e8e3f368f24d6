#include "tables/duckdb.hpp"

#include <dlfcn.h>
#include <zstd.h>

#include <filesystem>

#include "base/error.hpp"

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

void* find_optional_duckdb_symbol(const char* name) {
  static void* const library = [] {
    const auto program = std::filesystem::read_symlink("/proc/self/exe");
    const auto path = program.parent_path().parent_path() / "lib/libduckdb.so";
    void* loaded = ::dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (loaded == nullptr)
      fail(Fault::failed, "SQL needs DuckDB in lib/ beside the program's folder: {}", ::dlerror());
    return loaded;
  }();
  return ::dlsym(library, name);
}

void* find_duckdb_symbol(const char* name) {
  void* symbol = find_optional_duckdb_symbol(name);
  if (symbol == nullptr) fail(Fault::failed, "libduckdb.so has no {}; Shoal needs version 2.0", name);
  return symbol;
}

}  // namespace shoal::tables
