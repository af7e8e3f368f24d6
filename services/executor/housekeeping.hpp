#pragma once

#include "executor/stage_runner.hpp"

namespace shoal::executor {

/// For a stage that lists, commits or discards files. `stage` must outlive the runner.
std::unique_ptr<StageRunner> make_housekeeper(msg::Stage::Reader stage, const FormatRegistry& formats);

}  // namespace shoal::executor
