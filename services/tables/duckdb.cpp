#include "tables/duckdb.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "base/error.hpp"

namespace shoal::tables {

void* find_duckdb_symbol(const char* name) {
  static void* const library = [] {
    const auto program = std::filesystem::read_symlink("/proc/self/exe");
    const auto path = program.parent_path().parent_path() / "lib/libduckdb.so";
    void* loaded = ::dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (loaded == nullptr)
      fail(Fault::failed, "SQL needs DuckDB in lib/ beside the program's folder: {}", ::dlerror());
    return loaded;
  }();
  void* symbol = ::dlsym(library, name);
  if (symbol == nullptr) fail(Fault::failed, "libduckdb.so has no {}; Shoal needs version 2.0", name);
  return symbol;
}

}  // namespace shoal::tables
