// DuckDB has a jemalloc of its own, which is built without the `thp` option. So each arena gets a hook for
// new address ranges, as jemalloc(3) describes under `arena.<i>.extent_hooks`.

#include "tables/huge_pages.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <array>
#include <atomic>

#include "tables/duckdb.hpp"

namespace shoal::tables {
namespace {

struct ExtentHooks {
  void* (*allocate)(ExtentHooks* hooks, void* address, std::size_t size, std::size_t alignment, bool* zero,
                    bool* commit, unsigned arena);
  std::array<void (*)(), 8> others;
};

std::atomic<bool> wants_huge_pages;
ExtentHooks* usual_hooks = nullptr;
ExtentHooks advising_hooks;

void* allocate_and_advise(ExtentHooks* /*hooks*/, void* address, std::size_t size, std::size_t alignment,
                          bool* zero, bool* commit, unsigned arena) {
  void* const range = usual_hooks->allocate(usual_hooks, address, size, alignment, zero, commit, arena);
  if (range != nullptr && wants_huge_pages) ::madvise(range, size, MADV_HUGEPAGE);
  return range;
}

void install_hooks() {
  using Control = int (*)(const char* name, void* old, std::size_t* old_size, void* next, std::size_t size);
  const auto control = reinterpret_cast<Control>(duckdb_library().find_optional("duckdb_je_mallctl"));
  const auto read = [&](const char* name, void* value, std::size_t size) {
    return control != nullptr && control(name, value, &size, nullptr, 0) == 0;
  };
  unsigned arenas = 0;
  if (!read("opt.narenas", &arenas, sizeof arenas) ||
      !read("arena.0.extent_hooks", static_cast<void*>(&usual_hooks), sizeof(void*)))
    return;
  advising_hooks = {allocate_and_advise, usual_hooks->others};
  void* hooks = &advising_hooks;
  for (unsigned arena = 0; arena < arenas; ++arena)
    control(fmt::format("arena.{}.extent_hooks", arena).c_str(), nullptr, nullptr, static_cast<void*>(&hooks),
            sizeof hooks);
}

}  // namespace

void use_huge_pages(bool wanted) {
  wants_huge_pages = wanted;
  if (wanted && usual_hooks == nullptr) install_hooks();
}

}  // namespace shoal::tables
