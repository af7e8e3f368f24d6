#include "base/module.hpp"

#include <dlfcn.h>

#include "base/error.hpp"

namespace shoal {

void* load_module(const char* file, const char* entry) {
  void* module = ::dlopen(file, RTLD_LAZY);
  void* found = module != nullptr ? ::dlsym(module, entry) : nullptr;
  if (found == nullptr)
    fail(Fault::failed, "Shoal needs its lib/ beside the program's folder: {}", ::dlerror());
  return found;
}

}  // namespace shoal
