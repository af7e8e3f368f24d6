#include "actors/runtime.hpp"

#include <dlfcn.h>

#include "base/error.hpp"

namespace shoal::actors {

Runtime& Runtime::start() {
  void* module = ::dlopen("libshoal-actors.so", RTLD_LAZY);
  void* entry = module != nullptr ? ::dlsym(module, "shoal_start_runtime") : nullptr;
  if (entry == nullptr)
    fail(Fault::failed, "Shoal needs its lib/ beside the program's folder: {}", ::dlerror());
  return *reinterpret_cast<decltype(&shoal_start_runtime)>(entry)(blocks::Arenas());
}

}  // namespace shoal::actors
