#pragma once

#include <schema/control.capnp.h>

#include <string>

/// A job's checkpoints lie in a hidden folder within its working folder, which all workers see.
namespace shoal::executor {

/// Makes the folder of a gang's stage if need be, and returns its absolute path.
std::string make_checkpoint_folder(msg::Stage::Reader stage);

/// Those of all stages of the job. What cannot be removed stays, since the job's result does not depend on
/// it.
void remove_checkpoints(const std::string& job_folder, std::uint64_t job_token);

}  // namespace shoal::executor
