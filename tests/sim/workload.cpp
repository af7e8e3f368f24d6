#include "sim/workload.hpp"

namespace shoal::sim {
namespace {

using Mode = job::BlockInput::Mode;
using Rule = job::Width::Rule;

class Drafter {
 public:
  explicit Drafter(World& world) : world_(world) {}

  Workload draw() && {
    workload_.plan.name = "simulated";
    workload_.attached = world_.one_in(2);
    workload_.keep_going = world_.one_in(6);
    for (auto count = 1 + world_.below(5); count > 0; --count) {
      const StageIndex added = world_.one_in(8) ? add_query() : add_chain();
      readable_.push_back(added);
      unread_.push_back(added);
    }
    add_sinks();
    return std::move(workload_);
  }

 private:
  job::Stage& stage(StageIndex index) { return workload_.plan.stages[index]; }
  job::Chain& chain(StageIndex index) { return std::get<job::Chain>(stage(index).work); }

  StageIndex add(job::Stage added, Habits habits = {}) {
    const StageIndex index = workload_.habits.size();
    added.name = fmt::format("s{}", index);
    habits.longest_task = world_.one_in(2) ? 3ms : 60ms;
    workload_.plan.stages.push_back(std::move(added));
    workload_.habits.push_back(habits);
    return index;
  }

  std::vector<job::BlockInput> draw_inputs() {
    std::vector<job::BlockInput> inputs;
    for (const StageIndex input : readable_) {
      if (world_.one_in(3)) continue;
      inputs.push_back({input, world_.one_in(2) ? Mode::share : Mode::whole});
      std::erase(unread_, input);
    }
    return inputs;
  }

  StageIndex add_chain() {
    job::Stage added{.width = {.tasks = 1 + world_.below(12)}};
    job::Chain work;
    if (!unread_.empty() && query_of(stage(unread_.back())) == nullptr && world_.one_in(3)) {
      const StageIndex producer = unread_.back();
      stage(producer).fanout.width_of = workload_.habits.size();
      work.source = std::vector<job::BlockInput>{{producer, Mode::partition}};
      added.width.rule = Rule::automatic;
      unread_.pop_back();
      std::erase(readable_, producer);
    } else if (world_.one_in(6)) {
      const files::Input input{.patterns = {"input"}};
      work.source = job::FileSource{input, add({.work = job::Listing{input}}, {.varies = true})};
      added.width.rule = Rule::listed;
    } else {
      work.source = draw_inputs();
      added.gang = world_.one_in(4);
      if (added.gang) added.width.tasks = 1 + world_.below(most_ranks);
      if (!unread_.empty() && world_.one_in(4)) added.after = {unread_.front()};
    }
    if (world_.one_in(2)) work.steps.push_back({.action = job::Command{{"true"}}});
    added.work = std::move(work);
    added.rerun = !world_.one_in(8);
    added.retries = added.rerun ? world_.below(3) : 0;
    if (!added.gang && world_.one_in(6)) added.resources["cpu"] = whole_unit / 2;
    return add(std::move(added), {.varies = world_.one_in(3)});
  }

  StageIndex add_query() {
    auto inputs = draw_inputs();
    const StageIndex planning =
        add({.work = job::Chain{.source = inputs, .sink = job::ToRefinement{}, .query = job::QueryStep{}}},
            {.varies = true});
    const auto add_step = [&](std::uint32_t number, std::vector<job::BlockInput> source, Habits habits) {
      return add({.work = job::Chain{.source = std::move(source), .query = job::QueryStep{.number = number}},
                  .width = {Rule::planned},
                  .refined_by = planning},
                 habits);
    };
    const StageIndex used = add_step(1, inputs, {.learns = world_.one_in(3)});
    inputs.push_back({used, Mode::whole});
    inputs.push_back({add_step(2, inputs, {.skipped = true}), Mode::whole});
    return add_step(job::query_rounds + 1, inputs, {.learns = world_.one_in(3)});
  }

  void add_sinks() {
    std::vector<job::StagedOutput> outputs;
    for (const StageIndex index : unread_) {
      chain(index).sink = job::ToTerminal{};
      if (world_.one_in(3))
        chain(index).sink =
            outputs.emplace_back(job::StagedOutput{index, {.path = stage(index).name}}).output;
    }
    if (outputs.empty()) return;
    add({.work = job::Commit{outputs}, .after = unread_});
    add({.work = job::Discard{outputs}});
  }

  World& world_;
  Workload workload_;
  std::vector<StageIndex> readable_;
  std::vector<StageIndex> unread_;
};

}  // namespace

Workload draw_workload(World& world) { return Drafter(world).draw(); }

}  // namespace shoal::sim
