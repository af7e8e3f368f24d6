#pragma once

#include "cli/client.hpp"
#include "cli/keep_options.hpp"
#include "job/plan.hpp"

namespace shoal::cli {

struct SubmitMode {
  bool attach = false;
  /// Tasks get all of the caller's environment, and not only its PATH.
  bool whole_environment = false;
  std::optional<Keeping> keeping;
};

/// Submits a job whose tasks run in this folder, with this umask. Returns its id.
std::uint64_t submit_plan(Client& client, const job::Plan& plan, const SubmitMode& mode);

}  // namespace shoal::cli
