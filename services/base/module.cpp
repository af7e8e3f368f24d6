#include "base/module.hpp"

#include <dlfcn.h>

#include <utility>

#include "base/error.hpp"

namespace shoal {

Library::Library(const std::string& file, std::string need)
    : handle_(::dlopen(file.c_str(), RTLD_LAZY)), need_(std::move(need)) {
  if (handle_ == nullptr) fail(Fault::failed, "{}: {}", need_, ::dlerror());
}

void* Library::find_optional(const char* symbol) const { return ::dlsym(handle_, symbol); }

void* Library::find(const char* symbol) const {
  void* found = find_optional(symbol);
  if (found == nullptr) fail(Fault::failed, "{}: {}", need_, ::dlerror());
  return found;
}

void* load_module(const char* file, const char* entry) {
  return Library(file, "Shoal needs its lib/ beside the program's folder").find(entry);
}

}  // namespace shoal
