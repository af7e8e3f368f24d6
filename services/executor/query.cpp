#include "executor/query.hpp"

#include <fmt/core.h>

namespace shoal::executor {

std::string spill_folder_name(msg::Stage::Reader stage, LeaseId lease) {
  return fmt::format("shoal-spill-{:016x}-{:x}", stage.getToken(), raw(lease));
}

}  // namespace shoal::executor
