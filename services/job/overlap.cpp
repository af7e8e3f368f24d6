#include "job/overlap.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "files/reach.hpp"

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

class OverlapCheck {
 public:
  explicit OverlapCheck(const Job& job) : job_(job) {
    for (JobStageIndex index = 0; index < job.stages.size(); ++index) {
      if (const auto& output = job.stages[index].output)
        writers_.emplace(files::place_of(output->target.path), index);
    }
  }

  void check(JobStageIndex reader, const JobInput& input, const std::string& pattern) const {
    if (writers_.empty()) return;
    const files::Reach reach(pattern);
    // Outputs do not nest, so only the one before the root can hold it. Those within it come straight after.
    auto next = writers_.lower_bound(reach.root());
    if (next != writers_.begin()) --next;
    for (; next != writers_.end(); ++next) {
      const auto& [place, writer] = *next;
      if (place > reach.root() && !files::lies_within(place, reach.root())) return;
      const JobOutput& output = *job_.stages[writer].output;
      if (!reach.takes_in(output.target, place) || is_published_for(reader, writer)) continue;

      const auto path = quote(output.target.path);
      if (!any_leading_to(job_, writer, [&](JobStageIndex index) { return index == reader; })) {
        input.where.refuse("{0} is the output of stage {1}; add after = [{1}]{2}", path,
                           quote(job_.stages[writer].name),
                           reach.is_exactly(place) ? "" : ", or keep it out of the input " + quote(pattern));
      }
      if (!reach.is_exactly(place)) {
        output.where.refuse(
            "the input {} takes in the output {}, so the next run would read it back; write it "
            R"(elsewhere, or narrow "files")",
            quote(pattern), path);
      }
      require_views_to_cover(output);
    }
  }

 private:
  /// Only an `after` that names the writer has its output committed before the job's end.
  [[nodiscard]] bool is_published_for(JobStageIndex reader, JobStageIndex writer) const {
    return any_leading_to(job_, reader, [&](JobStageIndex index) {
      return std::ranges::count(job_.stages[index].after, writer) != 0;
    });
  }

  const Job& job_;
  std::map<std::filesystem::path, JobStageIndex> writers_;
};

}  // namespace

void check_inputs_apart_from_outputs(const Job& job) {
  const OverlapCheck overlap(job);
  for (JobStageIndex index = 0; index < job.stages.size(); ++index) {
    for (const JobInput& input : job.stages[index].inputs) {
      if (input.upstream() != nullptr) continue;
      for (const auto& pattern : std::get<files::Input>(input.source).patterns)
        overlap.check(index, input, pattern);
    }
  }
}

}  // namespace shoal::job
