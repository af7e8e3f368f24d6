#include "actors/runtime.hpp"

#include "base/module.hpp"

namespace shoal::actors {

Runtime& Runtime::start() {
  void* entry = load_module("libshoal-actors.so", "shoal_start_runtime");
  return *reinterpret_cast<decltype(&shoal_start_runtime)>(entry)(blocks::Arenas());
}

}  // namespace shoal::actors
