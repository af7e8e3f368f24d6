#pragma once

#include <initializer_list>
#include <string_view>

#include "job/toml.hpp"

namespace shoal::job {

/// Refuses keys that the job file reserves, so that nobody takes them for slips of the pen.
inline void refuse_unsupported(const TomlValue& table, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (const TomlValue* value = table.find(key)) {
      value->where().refuse("\"{}\" is not supported by this version of Shoal; remove it", key);
    }
  }
}

}  // namespace shoal::job
