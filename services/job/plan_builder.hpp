#pragma once

#include <map>
#include <string>
#include <vector>

#include "job/job.hpp"
#include "job/plan.hpp"

namespace shoal::job {

/// Collects a job's physical stages in order, and ends the plan with what publishes or removes its outputs.
class PlanBuilder {
 public:
  explicit PlanBuilder(const Job& job);

  /// Makes the stage's name and each of its `after` unique, and points the fanout of the stages that
  /// partition for it at it.
  StageIndex add(Stage stage);

  /// Notes that `writer` stages the output of `owner`, to be published when the job succeeds.
  void publish_at_end(StageIndex writer, const JobStage& owner);

  /// As `publish_at_end`, but returns a stage of its own that publishes as soon as the writer is done.
  StageIndex publish_early(StageIndex writer, const JobStage& owner);

  [[nodiscard]] const Stage& stage(StageIndex index) const { return plan_.stages[index]; }
  [[nodiscard]] const Chain& chain(StageIndex index) const { return std::get<Chain>(stage(index).work); }

  [[nodiscard]] Plan finish() &&;

 private:
  StagedOutput note_output(StageIndex writer, const JobStage& owner);
  [[nodiscard]] std::vector<StageIndex> unread_stages() const;

  Plan plan_;
  std::map<std::string, unsigned> name_uses_;
  std::vector<StagedOutput> outputs_;
  std::vector<StagedOutput> final_outputs_;
  /// The stage whose labels the last two stages borrow, since some worker must have them.
  const JobStage* first_writer_ = nullptr;
};

Stage discard_stage(std::vector<StagedOutput> outputs, Labels labels);

}  // namespace shoal::job
