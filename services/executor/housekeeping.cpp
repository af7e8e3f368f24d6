#include "executor/housekeeping.hpp"

#include "base/error.hpp"
#include "executor/chain.hpp"
#include "executor/checkpoint_folder.hpp"
#include "executor/kept_results.hpp"
#include "files/codec.hpp"
#include "files/commit.hpp"

namespace shoal::executor {
namespace {

class Housekeeper final : public StageRunner {
 public:
  Housekeeper(msg::Stage::Reader stage, const FormatRegistry& formats) : stage_(stage), formats_(formats) {}

  TaskResult run(TaskIndex /*task*/) override {
    const auto work = stage_.getWork();
    if (work.isListing()) return list(work.getListing());
    if (work.isCommit()) return commit(work.getCommit());
    if (!work.isDiscard()) fail(Fault::failed, "this worker is too old for the stage");
    return discard(work.getDiscard());
  }

 private:
  TaskResult discard(capnp::List<msg::StagedOutput>::Reader outputs) const {
    remove_checkpoints(stage_.getEnvironment().getFolder(), stage_.getToken());
    if (stage_.getJobSucceeded() && stage_.getEnvironment().hasKeeping()) remove_kept_results(stage_);
    std::optional<Error> failure;
    for (const auto staged : outputs) {
      try {
        files::discard(files::decode(staged.getOutput()), staging_token(stage_, staged.getWriter()));
      } catch (const Error& error) {
        failure = error;  // The others are still removed.
      }
    }
    if (failure) throw Error(*failure);
    return {};
  }

  TaskResult list(msg::ListingWork::Reader work) const {
    if (stage_.getEnvironment().hasKeeping()) KeptResults{stage_};
    return {.refinement = files::list_input(files::decode(work.getInput()), files::decode(work.getGoal()),
                                            stage_.getClusterCores(), formats_)};
  }

  TaskResult commit(capnp::List<msg::StagedOutput>::Reader outputs) const {
    std::vector<files::Publication> publications;
    for (unsigned i = 0; i < outputs.size(); ++i) {
      const auto source = stage_.getSources()[i];
      auto& publication = publications.emplace_back(
          files::Publication{files::decode(outputs[i].getOutput()), staging_token(stage_, source.getStage()),
                             source.getTasks()});
      publication.offsets = numbers_of(source.getOffsets());
      publication.first_attempts = source.getFirstAttempts();
      for (const auto winner : source.getOutputs()) {
        publication.winners.push_back(
            {{winner.getFirstTask(), winner.getEndTask()}, LeaseId{winner.getLease()}, winner.getBytes()});
      }
    }
    if (!stage_.getEnvironment().hasKeeping()) return {.sync = files::commit(publications)};
    const KeptResults kept(stage_);
    if (kept.is_published()) {
      for (const auto& publication : publications) files::discard(publication.output, publication.token);
      return {};
    }
    const auto sync = files::commit(publications);
    kept.note_published();
    return {.sync = sync};
  }

  msg::Stage::Reader stage_;
  const FormatRegistry& formats_;
};

}  // namespace

std::unique_ptr<StageRunner> make_housekeeper(msg::Stage::Reader stage, const FormatRegistry& formats) {
  return std::make_unique<Housekeeper>(stage, formats);
}

}  // namespace shoal::executor
