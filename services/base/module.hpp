#pragma once

namespace shoal {

/// Loads one of the program's modules, and finds its entry. Linking a library takes milliseconds, so one that
/// most commands do without lies behind a module.
void* load_module(const char* file, const char* entry);

}  // namespace shoal
