#include "job/draft.hpp"

#include <algorithm>

namespace shoal::job {
namespace {

/// Every command of a chain is a process, and all run at once on the task's cores.
constexpr std::size_t most_fused_steps = 16;

Amount cores_of(const NamedResources& resources) {
  const auto found = resources.find("cpu");
  return found == resources.end() ? whole_unit : found->second;
}

/// Memory, devices and time are promised to one stage alone, and a profile may stand for any resource.
template <class AnyStage>
bool can_share_a_task(const AnyStage& stage) {
  return stage.resources.size() == stage.resources.count("cpu") && stage.profile.empty() && !stage.time_limit;
}

}  // namespace

Stage helper_stage(const JobStage& owner, std::string_view role) {
  return {.name = fmt::format("{}.{}", owner.name, role),
          .resources = {{"cpu", std::min(cores_of(owner.resources), whole_unit)}},
          .labels = owner.labels};
}

Draft::Draft(const JobStage& owner, std::string_view role, Source source, RecordFormat records, Width width)
    : stage_(helper_stage(owner, role)) {
  // The files may be in one of the program's formats.
  if (std::holds_alternative<FileSource>(source)) stage_.program = owner.program.path;
  stage_.work = Chain{.source = std::move(source), .output = records};
  stage_.width = width;
}

bool Draft::can_take(const JobStage& stage) const {
  const std::vector<Step>& steps = chain().steps;
  if (is_bare()) return true;
  // A gang runs again as a whole, and holds all of its slots at once.
  if (stage_.gang || stage.gang.value_or(false)) return false;
  const std::string& program = stage.program.path;
  if (!program.empty() && (chain().query || (!stage_.program.empty() && stage_.program != program)))
    return false;
  // A query may be planned and run again, which must not repeat a command.
  if (chain().query && std::holds_alternative<Command>(stage.action)) return false;
  const bool has_command = std::ranges::any_of(
      steps, [](const Step& step) { return std::holds_alternative<Command>(step.action); });
  const bool retry_repeats_command = (stage.retries > 0 && has_command) ||
                                     (stage_.retries > 0 && std::holds_alternative<Command>(stage.action));
  return steps.size() < most_fused_steps && can_share_a_task(stage_) && can_share_a_task(stage) &&
         cores_of(stage_.resources) == cores_of(stage.resources) && stage_.labels == stage.labels &&
         stage_.rerun == stage.rerun && !retry_repeats_command;
}

void Draft::take(const JobStage& stage, std::span<const Link> links, const std::string& name) {
  stage_.name = is_bare() || chain().gang_call ? name : fmt::format("{}+{}", stage_.name, name);
  stage_.resources = stage.resources;
  stage_.profile = stage.profile;
  stage_.labels = stage.labels;
  stage_.retries = std::max(stage_.retries, stage.retries);
  stage_.rerun = stage.rerun;
  stage_.time_limit = stage.time_limit;
  if (!stage.program.path.empty()) stage_.program = stage.program.path;
  for (const Link& link : links) append(stage, link);
}

void Draft::append(const JobStage& stage, const Link& link) {
  Chain& own = chain();
  own.steps.push_back(
      {stage.name, own.output, link.action, link.holds_memory, link.row_use, link.only_sorts});
  own.output = link.output;
}

}  // namespace shoal::job
