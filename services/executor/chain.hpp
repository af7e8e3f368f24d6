#pragma once

#include "executor/children.hpp"
#include "executor/executor.hpp"
#include "executor/meter.hpp"

namespace shoal::executor {

/// What an executor keeps from stage to stage.
struct Facilities {
  const Repertoire& repertoire;
  WorkerLink& link;
  blocks::BlockWriter& block_writer;
  Children& children;
  std::shared_ptr<void>& warm;
  Meter& meter;
};

/// For a stage whose tasks pass a source through steps into a sink. `stage` must outlive the runner.
std::unique_ptr<StageRunner> make_chain_runner(msg::Stage::Reader stage, const Facilities& facilities);

Options options_of(msg::OperatorCall::Reader call);

/// Names the staging folder of one of the job's writing stages.
inline std::uint64_t staging_token(msg::Stage::Reader stage, StageIndex writer) {
  return stage.getToken() + writer;
}

}  // namespace shoal::executor
