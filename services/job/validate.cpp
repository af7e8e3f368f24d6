#include "job/validate.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "job/names.hpp"

namespace shoal::job {
namespace {

/// A fused stage has the names of all its parts.
constexpr std::size_t max_fused_name_bytes = max_steps * max_name_bytes;

void require_name(std::string_view name, std::size_t max_bytes = max_name_bytes) {
  if (!fits_as_name(name, max_bytes))
    fail(Fault::invalid, "{} is not a name of up to {} bytes with no control characters", quote(name),
         max_bytes);
}

/// Checks one stage, given that those before it are sound.
class StageCheck {
 public:
  StageCheck(const Plan& plan, StageIndex index) : plan_(plan), index_(index), stage_(plan.stages[index]) {}

  void run() const {
    check_dependencies();
    check_counts();
    check_settings();
    std::visit([this](const auto& work) { check(work); }, stage_.work);
  }

 private:
  void require(bool holds, std::string_view rule) const {
    if (!holds) fail(Fault::invalid, "stage {} of the plan is unsound: {}", quote(stage_.name), rule);
  }

  /// The sink of an earlier stage, or null if it has no such sink.
  template <class Sink>
  [[nodiscard]] const Sink* sink_of(StageIndex index) const {
    const auto* chain = index < index_ ? std::get_if<Chain>(&plan_.stages[index].work) : nullptr;
    return chain == nullptr ? nullptr : std::get_if<Sink>(&chain->sink);
  }

  [[nodiscard]] bool is_earlier_listing(StageIndex index) const {
    return index < index_ && std::holds_alternative<Listing>(plan_.stages[index].work);
  }

  [[nodiscard]] bool is_earlier_planning(StageIndex index) const {
    const QueryStep* step = index < index_ ? query_of(plan_.stages[index]) : nullptr;
    return step != nullptr && step->plans();
  }

  void check(const QueryStep& step, const Chain& chain) const {
    require(std::holds_alternative<std::vector<BlockInput>>(chain.source), "a query lists its own files");
    require(step.query.tasks <= max_query_tasks, "its query has too many tasks");
    if (step.plans()) return require(std::holds_alternative<ToRefinement>(chain.sink), "a planning refines");
    require(stage_.width.rule == Width::Rule::planned && stage_.refined_by &&
                is_earlier_planning(*stage_.refined_by) && step.number <= query_rounds + 1,
            "a query's steps follow its planning");
  }

  void check(const GangCall& gang, const Chain& chain) const {
    require(stage_.gang, "a gang operator needs a gang");
    const auto* blocks = std::get_if<std::vector<BlockInput>>(&chain.source);
    require(blocks != nullptr &&
                std::ssize(*blocks) ==
                    std::ranges::count_if(gang.inputs, [](const auto& input) { return !input.files; }),
            "a gang operator names each of its block inputs");
    for (const auto& [name, records, files, listing] : gang.inputs) {
      require(listing ? is_earlier_listing(*listing) || (!files && is_earlier_planning(*listing)) : !files,
              "a gang operator's files and rows must come from earlier listings");
    }
  }

  [[nodiscard]] bool has_tasks(std::size_t tasks) const {
    return stage_.width.rule == Width::Rule::fixed && stage_.width.tasks == tasks;
  }

  void check_dependencies() const {
    for (const StageIndex awaited : stage_.after) {
      require(awaited < index_, "it may wait only for earlier stages");
      require(!std::holds_alternative<Discard>(plan_.stages[awaited].work), "it may not wait for a discard");
    }
    require(!stage_.refined_by || sink_of<ToRefinement>(*stage_.refined_by) != nullptr,
            "it must be refined by an earlier stage that gives a refinement");
  }

  void check_counts() const {
    require(stage_.width.tasks >= 1 && stage_.width.tasks <= max_tasks,
            "its number of tasks is out of range");
    require(stage_.fanout.count >= 1 && stage_.fanout.count <= max_partitions,
            "its number of partitions is out of range");
    if (!stage_.fanout.width_of) return;
    const StageIndex reader = *stage_.fanout.width_of;
    require(reader > index_ && reader < plan_.stages.size(), "it may partition only for a later stage");
    const Width& width = plan_.stages[reader].width;
    require(width.rule == Width::Rule::automatic ||
                (width.rule == Width::Rule::fixed && width.tasks <= max_partitions),
            "it must partition for a stage whose width is automatic, or fixed and within the limit");
  }

  void check_settings() const {
    for (const auto& [name, amount] : stage_.resources) {
      require_name(name);
      require(!name.empty() && amount >= 0 && amount <= max_amount,
              "an amount of a resource is out of range");
    }
    require_name(stage_.name, max_fused_name_bytes);
    require_name(stage_.profile);
    require(stage_.retries <= max_retries, "it has too many retries");
    require(!stage_.time_limit || *stage_.time_limit > Duration::zero(), "its time limit must be positive");
    require(!stage_.gang || (std::holds_alternative<Chain>(stage_.work) && query_of(stage_) == nullptr &&
                             stage_.width.tasks <= max_gang_tasks),
            "a gang runs commands or operators, in a limited number of tasks");
    require(stage_.program.empty() || (stage_.program.starts_with('/') && query_of(stage_) == nullptr),
            "a program has an absolute path, and runs no query");
  }

  void check(const Chain& chain) const {
    std::visit([this](const auto& source) { check(source); }, chain.source);
    if (chain.query) check(*chain.query, chain);
    if (chain.gang_call) check(*chain.gang_call, chain);
    require(chain.steps.size() <= max_steps, "it has too many steps");
    for (const Step& step : chain.steps) {
      require_name(step.stage, max_fused_name_bytes);
      if (const auto* command = std::get_if<Command>(&step.action)) check(*command);
    }
    if (chain.rows_as_text) {
      require(chain.rows_as_text->before_step <= chain.steps.size(), "its rows become text at no step");
      require(std::ranges::all_of(
                  chain.rows_as_text->listings,
                  [&](StageIndex index) { return is_earlier_listing(index) || is_earlier_planning(index); }),
              "its rows must come from earlier listings");
    }
    const bool refines = std::holds_alternative<ToRefinement>(chain.sink);
    require(!refines || has_tasks(1), "a refinement comes from one task");
    require(refines || std::holds_alternative<ToBlocks>(chain.sink) ||
                (stage_.fanout.count == 1 && !stage_.fanout.width_of),
            "what goes to files or the terminal has one partition");
  }

  void check(const std::vector<BlockInput>& inputs) const {
    using Mode = BlockInput::Mode;
    for (const BlockInput& input : inputs) {
      require(sink_of<ToBlocks>(input.stage) != nullptr, "it may read only earlier stages that keep blocks");
      const Fanout& fanout = plan_.stages[input.stage].fanout;
      require(input.mode == Mode::partition ? fanout.width_of == index_
                                            : !fanout.width_of && input.partition < fanout.count,
              "it reads a partition that its producer does not make for it");
    }
    const auto reads = [&](Mode mode) { return std::ranges::count(inputs, mode, &BlockInput::mode) != 0; };
    const Width::Rule rule = stage_.width.rule;
    require(
        rule == Width::Rule::fixed || (rule == Width::Rule::planned && query_of(stage_) != nullptr) ||
            (rule == Width::Rule::inputs && reads(Mode::share)) ||
            (rule == Width::Rule::automatic && (reads(Mode::partition) || gang_call_of(stage_) != nullptr)),
        "its width does not follow from its inputs");
  }

  void check(const FileSource& source) const {
    require(is_earlier_listing(source.listing), "its files must come from an earlier listing");
    require(source.sample ? has_tasks(1) : stage_.width.rule == Width::Rule::listed,
            "files are read by the tasks that their listing gives, or sampled by one");
  }

  void check(const Command& command) const {
    require(!command.arguments.empty(), "a command has no program");
    require(command.items.empty() ||
                (command.items.back() == '\0' && has_tasks(std::ranges::count(command.items, '\0'))),
            "a command with items needs one for each task");
  }

  void check(const Listing& listing) const {
    check_single_task();
    require(!listing.input.patterns.empty(), "it lists no files");
    require(listing.goal.tasks <= max_tasks, "it splits files among too many tasks");
  }

  void check(const Commit& commit) const {
    check_outputs(commit.outputs);
    const std::set<StageIndex> awaited(stage_.after.begin(), stage_.after.end());
    for (const StagedOutput& staged : commit.outputs) {
      require(awaited.contains(staged.writer), "a commit must wait for its writers");
    }
  }

  void check(const Discard& discard) const {
    check_outputs(discard.outputs);
    require(index_ + 1 == plan_.stages.size() && stage_.after.empty(),
            "a discard comes last and waits for nothing");
  }

  void check_outputs(const std::vector<StagedOutput>& outputs) const {
    check_single_task();
    for (const StagedOutput& staged : outputs) {
      const auto* written = sink_of<files::Output>(staged.writer);
      require(written != nullptr && *written == staged.output,
              "it names an output that no earlier stage writes");
    }
  }

  void check_single_task() const {
    require(has_tasks(1) && stage_.fanout.count == 1 && !stage_.fanout.width_of && !stage_.refined_by,
            "a listing, commit or discard is one task, with no partitions and no refinement");
  }

  const Plan& plan_;
  StageIndex index_;
  const Stage& stage_;
};

}  // namespace

void validate(const Plan& plan) {
  if (plan.stages.empty() || plan.stages.size() > max_physical_stages) {
    fail(Fault::invalid, "the plan has {} physical stages, but may have 1 to {}", plan.stages.size(),
         max_physical_stages);
  }
  require_name(plan.name);
  require_name(plan.queue);
  std::set<std::string_view> names;
  for (StageIndex index = 0; index < plan.stages.size(); ++index) {
    const std::string& name = plan.stages[index].name;
    if (name.empty() || !names.insert(name).second) {
      fail(Fault::invalid, "stage {} of the plan needs a name of its own, not {}", index, quote(name));
    }
    StageCheck(plan, index).run();
  }
}

}  // namespace shoal::job
