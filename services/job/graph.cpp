#include "job/graph.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "base/text.hpp"

namespace shoal::job {
namespace {

/// A depth-first walk with its own stack, so that a long chain cannot overflow the thread's.
class DependencyWalk {
 public:
  explicit DependencyWalk(const Job& job) : job_(job), marks_(job.stages.size(), Mark::unseen) {}

  void visit(JobStageIndex root) {
    enter(root);
    while (!path_.empty()) {
      Visit& top = path_.back();
      if (top.next < top.needs.size()) {
        enter(top.needs[top.next++]);
        continue;
      }
      marks_[top.stage] = Mark::done;
      order_.push_back(top.stage);
      path_.pop_back();
    }
  }

  [[nodiscard]] const std::vector<JobStageIndex>& order() const { return order_; }

 private:
  enum class Mark { unseen, on_path, done };

  struct Visit {
    JobStageIndex stage = 0;
    std::vector<JobStageIndex> needs;
    std::size_t next = 0;
  };

  void enter(JobStageIndex index) {
    if (marks_[index] == Mark::done) return;
    if (marks_[index] == Mark::on_path) refuse_cycle(index);
    marks_[index] = Mark::on_path;
    const JobStage& stage = job_.stages[index];
    Visit visit{.stage = index, .needs = stage.after};
    for (const JobInput& input : stage.inputs) {
      if (const Upstream* upstream = input.upstream()) visit.needs.push_back(upstream->stage);
    }
    path_.push_back(std::move(visit));
  }

  [[noreturn]] void refuse_cycle(JobStageIndex start) const {
    constexpr std::size_t most_named = 12;
    const std::span cycle(std::ranges::find(path_, start, &Visit::stage), path_.end());
    std::string names;
    for (const Visit& visit : cycle.first(std::min(cycle.size(), most_named))) {
      names += quote(job_.stages[visit.stage].name) + " needs ";
    }
    if (cycle.size() > most_named) names += "... needs ";
    const JobStage& stage = job_.stages[start];
    stage.where.refuse(R"(stages form a cycle: {}{}; remove an "input" or an "after" from one of them)",
                       names, quote(stage.name));
  }

  const Job& job_;
  std::vector<Mark> marks_;
  std::vector<Visit> path_;
  std::vector<JobStageIndex> order_;
};

}  // namespace

std::vector<JobStageIndex> dependency_order(const Job& job) {
  std::vector<bool> is_read(job.stages.size());
  for (const JobStage& stage : job.stages) {
    for (const JobInput& input : stage.inputs) {
      if (const Upstream* upstream = input.upstream()) is_read[upstream->stage] = true;
    }
  }
  std::vector<JobStageIndex> roots(job.stages.size());
  std::iota(roots.begin(), roots.end(), 0);
  std::ranges::stable_partition(roots, [&](JobStageIndex index) { return !is_read[index]; });

  DependencyWalk walk(job);
  for (const JobStageIndex root : roots) walk.visit(root);
  return walk.order();
}

std::vector<bool> delayed_stages(const Job& job) {
  std::vector<bool> delayed(job.stages.size());
  for (const JobStageIndex index : dependency_order(job)) {
    const JobStage& stage = job.stages[index];
    delayed[index] = !stage.after.empty() || std::ranges::any_of(stage.inputs, [&](const JobInput& input) {
      return input.upstream() != nullptr && delayed[input.upstream()->stage];
    });
  }
  return delayed;
}

}  // namespace shoal::job
