#include "job/overlap.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "job/output_places.hpp"

namespace shoal::job {
namespace {

/// Whether `test` holds for the stage, or for any that it reads or waits for, however indirectly.
template <class Test>
bool any_leading_to(const Job& job, JobStageIndex last, Test test) {
  std::vector<bool> seen(job.stages.size());
  for (std::vector<JobStageIndex> pending{last}; !pending.empty();) {
    const JobStageIndex index = pending.back();
    pending.pop_back();
    if (seen[index]) continue;
    seen[index] = true;
    if (test(index)) return true;
    const JobStage& stage = job.stages[index];
    pending.insert(pending.end(), stage.after.begin(), stage.after.end());
    for (const JobInput& input : stage.inputs) {
      if (const Upstream* upstream = input.upstream()) pending.push_back(upstream->stage);
    }
  }
  return false;
}

/// A new file has zeros where no view shows it, so what the old one holds there would be lost.
void require_views_to_cover(const JobOutput& output) {
  if (output.target.views.empty()) return;
  std::error_code error;
  auto file_bytes = std::filesystem::file_size(output.target.path, error);
  if (error) file_bytes = Layout::max_bytes / 2;  // An earlier stage may make it, at any size.
  std::uint64_t shown_bytes = 0;
  for (const auto& spec : output.target.views.specs) {
    shown_bytes += files::resolve(spec).whole().visible_before(file_bytes);
  }
  if (shown_bytes == file_bytes) return;
  output.where.refuse(
      "{} is also an input, and would lose the bytes that the output's views do not show; write another "
      "file, or give views that cover all of it",
      quote(output.target.path));
}

/// Only an `after` that names the writer has its output committed before the job's end.
bool is_published_for(const Job& job, JobStageIndex reader, JobStageIndex writer) {
  return any_leading_to(job, reader, [&](JobStageIndex index) {
    return std::ranges::count(job.stages[index].after, writer) != 0;
  });
}

void check_overlap(const Job& job, JobStageIndex reader, const JobInput& input, const std::string& pattern,
                   const OutputPlaces::Writer& writer) {
  if (is_published_for(job, reader, writer.stage)) return;
  const auto path = quote(writer.output->target.path);
  if (!any_leading_to(job, writer.stage, [&](JobStageIndex index) { return index == reader; })) {
    input.where.refuse("{0} is the output of stage {1}; add after = [{1}]{2}", path,
                       quote(job.stages[writer.stage].name),
                       writer.is_named ? "" : ", or keep it out of the input " + quote(pattern));
  }
  if (!writer.is_named) {
    writer.output->where.refuse(
        "the input {} takes in the output {}, so the next run would read it back; write it "
        R"(elsewhere, or narrow "files")",
        quote(pattern), path);
  }
  require_views_to_cover(*writer.output);
}

}  // namespace

void check_inputs_apart_from_outputs(const Job& job) {
  const OutputPlaces outputs(job);
  for (JobStageIndex index = 0; index < job.stages.size(); ++index) {
    for (const JobInput& input : job.stages[index].inputs) {
      if (input.upstream() != nullptr) continue;
      for (const auto& pattern : std::get<files::Input>(input.source).patterns) {
        for (const auto& writer : outputs.reached_by(pattern))
          check_overlap(job, index, input, pattern, writer);
      }
    }
  }
}

}  // namespace shoal::job
