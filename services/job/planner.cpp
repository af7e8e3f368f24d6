#include "job/planner.hpp"

#include <algorithm>
#include <utility>

#include "job/draft.hpp"
#include "job/graph.hpp"
#include "job/implied_queries.hpp"
#include "job/logical.hpp"
#include "job/plan_builder.hpp"
#include "job/row_trace.hpp"
#include "job/validate.hpp"
#include "records/batch_format.hpp"

namespace shoal::job {
namespace {

using InputMode = BlockInput::Mode;

constexpr std::uint32_t parquet_tasks_a_rank = 3;

/// Plans a job's stages in dependency order. A stage with one reader stays a draft until that reader is
/// planned, which then appends its own steps or its side of an exchange.
class Planner {
 public:
  Planner(const Job& job, const Catalog& catalog, bool overwrite)
      : order_(dependency_order(job)),
        logical_(resolve_stages(job, order_, catalog)),
        planned_(job.stages.size()),
        builder_(job),
        overwrite_(overwrite) {}

  Plan run() && {
    for (const JobStageIndex index : order_) {
      const LogicalStage& stage = logical_[index];
      if (stage.query) {
        deliver(stage, add_query(stage), planned_[index]);
        continue;
      }
      Draft draft =
          can_continue_input(stage) ? records_of(stage, stage.routes.front(), "read") : join_inputs(stage);
      draft.take(*stage.stated, stage.main, stage.stated->name);
      draft.stage().gang = stage.gang_call || stage.stated->gang.value_or(false);
      draft.stage().width.holds_input |=
          stage.holds_input && draft.stage().width.rule == Width::Rule::automatic;
      if (!stage.stated->after.empty()) draft.stage().after = awaited_by(stage);
      deliver(stage, std::move(draft), planned_[index]);
    }
    Plan plan = std::move(builder_).finish();
    trace_rows(plan, read_as_text_);
    return plan;
  }

 private:
  /// What has become of a stage of the job file.
  struct Planned {
    /// Set until the stage is added to the plan.
    std::optional<Draft> draft;
    /// Otherwise, the physical stage that runs it.
    StageIndex index = 0;
    /// What an `after` waits for: that stage, or the commit of its output.
    StageIndex done = 0;
  };

  /// True if the stage's steps can follow its only input's in one task.
  [[nodiscard]] bool can_continue_input(const LogicalStage& stage) const {
    if (stage.gang_call || stage.routes.size() != 1 || !stage.routes.front().is(Exchange::forward))
      return false;
    const Upstream* upstream = stage.routes.front().input->upstream();
    if (upstream == nullptr) return true;
    const std::optional<Draft>& draft = planned_[upstream->stage].draft;
    return draft && draft->can_take(*stage.stated) && stage.stated->after.empty() &&
           (!stage.tasks || stage.tasks == known_tasks(*draft));
  }

  [[nodiscard]] std::optional<std::uint32_t> known_tasks(const Draft& draft) const {
    if (const auto* files = std::get_if<FileSource>(&draft.chain().source)) {
      const std::uint32_t goal = std::get<Listing>(builder_.stage(files->listing).work).goal.tasks;
      return goal == 0 ? std::nullopt : std::optional(goal);
    }
    const Width& width = draft.stage().width;
    return width.rule == Width::Rule::fixed ? std::optional(width.tasks) : std::nullopt;
  }

  /// A draft that ends with one input's records. If it is new, `role` names it.
  Draft records_of(const LogicalStage& stage, const Route& route, std::string_view role) {
    const Upstream* upstream = route.input->upstream();
    if (upstream == nullptr) {
      const auto& input = std::get<files::Input>(route.input->source);
      return {*stage.stated,
              role,
              FileSource{input, add_listing(stage, route)},
              input.records,
              {.rule = Width::Rule::listed}};
    }
    Planned& producer = planned_[upstream->stage];
    if (producer.draft) return *std::exchange(producer.draft, std::nullopt);
    return reader_of({.stage = producer.index}, *stage.stated, role);
  }

  /// The physical stage that keeps one input's records as blocks.
  StageIndex blocks_of(const LogicalStage& stage, const Route& route) {
    const Upstream* upstream = route.input->upstream();
    if (upstream != nullptr && !planned_[upstream->stage].draft) return planned_[upstream->stage].index;
    return add(records_of(stage, route, "read"));
  }

  [[nodiscard]] Draft reader_of(const BlockInput& input, const JobStage& owner, std::string_view role) const {
    return {
        owner, role, std::vector{input}, builder_.chain(input.stage).output, {.rule = Width::Rule::inputs}};
  }

  StageIndex add_listing(const LogicalStage& stage, const Route& route) {
    // Before a shuffle, the split has nothing to do with the stage's own tasks.
    const auto goal = route.shuffle() != nullptr
                          ? files::SplitGoal{}
                          : files::SplitGoal{stage.tasks.value_or(0), stage.feeds_command};
    Stage listing = helper_stage(*stage.stated, "list");
    listing.work = Listing{std::get<files::Input>(route.input->source), goal};
    // Starting a program takes longer than most listings.
    if (const auto& program = stage.stated->program; !program.offers.formats.empty())
      listing.program = program.path;
    listing.after = awaited_by(stage);
    for (const JobInput& input : stage.stated->inputs) {
      const Upstream* upstream = input.upstream();
      if (upstream != nullptr && logical_[upstream->stage].delays_listing) {
        listing.after.push_back(planned_[upstream->stage].index);
      }
    }
    return builder_.add(std::move(listing));
  }

  /// A new draft that reads all of the stage's inputs, through their exchanges.
  Draft join_inputs(const LogicalStage& stage) {
    std::vector<BlockInput> inputs;
    std::vector<std::size_t> ranged;
    for (const Route& route : stage.routes) {
      if (stage.gang_call && route.input->upstream() == nullptr) {
        inputs.push_back({add_listing(stage, route)});
      } else if (route.shuffle() == nullptr) {
        inputs.push_back(
            {blocks_of(stage, route), route.is(Exchange::broadcast) ? InputMode::whole : InputMode::share});
      } else if (route.shuffle()->sampling) {
        ranged.push_back(inputs.size());
        inputs.push_back({.mode = InputMode::partition});
      } else {
        inputs.push_back(
            {add_partitioner(stage, route, combined(stage, route, "partition")), InputMode::partition});
      }
    }
    if (!ranged.empty()) partition_by_range(stage, ranged, inputs);
    if (stage.gang_call) return call_gang(stage, inputs);
    if (inputs.size() == 1 && stage.routes.front().is(Exchange::forward) &&
        std::holds_alternative<Command>(stage.main.front().action)) {
      inputs.front().keep_bytes = ends_in_command(inputs.front().stage);
    }

    Width width{.rule = Width::Rule::inputs};
    if (std::ranges::any_of(stage.routes, &Route::shuffle)) width = {.rule = Width::Rule::automatic};
    if (stage.tasks) width = {.rule = Width::Rule::fixed, .tasks = *stage.tasks};
    const RecordFormat records =
        inputs.empty() ? RecordFormat{} : builder_.chain(inputs.front().stage).output;
    return {*stage.stated, "read", std::move(inputs), records, width};
  }

  /// `sources` has one for each route: its blocks, or the listing of files that the ranks read themselves.
  [[nodiscard]] Draft call_gang(const LogicalStage& stage, const std::vector<BlockInput>& sources) const {
    GangCall gang = *stage.gang_call;
    std::vector<BlockInput> blocks;
    for (std::size_t i = 0; i < sources.size(); ++i) {
      if (gang.inputs[i].files) {
        gang.inputs[i].listing = sources[i].stage;
      } else {
        gang.inputs[i].records = builder_.chain(sources[i].stage).output;
        blocks.push_back(sources[i]);
      }
    }
    Draft draft(*stage.stated, "", std::move(blocks), gang.output,
                stage.tasks ? Width{.tasks = *stage.tasks} : Width{.rule = Width::Rule::automatic});
    draft.chain().gang_call = std::move(gang);
    return draft;
  }

  /// As `records_of`, followed by the steps that the stage runs before its shuffle.
  Draft combined(const LogicalStage& stage, const Route& route, std::string_view role) {
    Draft draft = records_of(stage, route, role);
    if (stage.partial.empty()) return draft;
    if (!draft.can_take(*stage.stated))
      draft = reader_of({.stage = add(std::move(draft))}, *stage.stated, role);
    draft.take(*stage.stated, stage.partial, stage.stated->name + ".partial");
    return draft;
  }

  StageIndex add_partitioner(const LogicalStage& stage, const Route& route, Draft draft,
                             std::optional<StageIndex> bounds = {}) {
    draft.append(*stage.stated, link_of(route.shuffle()->partition));
    if (bounds) draft.stage().refined_by = bounds;
    return add(std::move(draft));
  }

  /// Fills in `inputs` at the positions `ranged`. They share their boundaries, so that equal keys meet.
  void partition_by_range(const LogicalStage& stage, const std::vector<std::size_t>& ranged,
                          std::vector<BlockInput>& inputs) {
    const JobStage& owner = *stage.stated;
    const Route& first = stage.routes[ranged.front()];
    const Sampling& sampling = *first.shuffle()->sampling;

    const auto* input = std::get_if<files::Input>(&first.input->source);
    if (ranged.size() == 1 && input != nullptr && files::samples_well(*input) && stage.partial.empty()) {
      // Files can be sampled where they lie, which saves keeping a copy of all their records.
      Draft reader = records_of(stage, first, "partition");
      FileSource sample = std::get<FileSource>(reader.chain().source);
      sample.sample = true;
      const StageIndex bounds = add_bounds(owner, sample, sample.input.records, sampling.bounds_from_files);
      inputs[ranged.front()].stage = add_partitioner(stage, first, std::move(reader), bounds);
      return;
    }

    std::vector<BlockInput> samples;
    for (const std::size_t position : ranged) {
      Draft draft = combined(stage, stage.routes[position], "sample");
      draft.append(owner, link_of(sampling.sample));
      draft.stage().fanout.count = 2;
      samples.push_back({.stage = add(std::move(draft)), .mode = InputMode::whole, .partition = 1});
    }
    const StageIndex bounds =
        add_bounds(owner, samples, sampling.sample.output, sampling.bounds_from_samples);
    for (std::size_t i = 0; i < ranged.size(); ++i) {
      inputs[ranged[i]].stage =
          add_partitioner(stage, first, reader_of({.stage = samples[i].stage}, owner, "partition"), bounds);
    }
  }

  StageIndex add_bounds(const JobStage& owner, Draft::Source samples, RecordFormat records,
                        const OperatorStep& step) {
    Draft draft(owner, "bounds", std::move(samples), records, Width{});
    draft.append(owner, link_of(step));
    draft.chain().sink = ToRefinement{};
    return add(std::move(draft));
  }

  /// Adds the query's planning and its rounds, and returns a draft that gives its result.
  Draft add_query(const LogicalStage& stage) {
    const JobStage& owner = *stage.stated;
    std::vector<BlockInput> inputs;
    for (const Route& route : stage.routes) {
      if (route.input->upstream() != nullptr)
        inputs.push_back({table_blocks(stage, route), InputMode::chosen});
    }
    QueryStep step{*stage.query};
    const bool feeds_only_gangs = stage.readers != 0 && stage.gang_readers == stage.readers;
    // Ranks even out their shares anyway. With more tasks than ranks, the executor that has planned the query
    // reads on while the others are still loading DuckDB.
    if (feeds_only_gangs && reads_parquet_unsplit(owner))
      step.query.tasks = std::min(parquet_tasks_a_rank * step.query.tasks, max_query_tasks);
    for (std::optional<StageIndex> planning;; ++step.number) {
      Draft draft(owner, "", inputs, {}, {.rule = step.plans() ? Width::Rule::fixed : Width::Rule::planned});
      draft.take(owner, {},
                 step.is_round() ? fmt::format("{}.round{}", owner.name, step.number)
                                 : owner.name + (step.plans() ? ".plan" : ""));
      draft.chain().query = step;
      draft.stage().refined_by = planning;
      if (step.gives_result()) {
        // Gang operators can take numbers as they are, and print them if they want text.
        if (feeds_only_gangs) draft.chain().output = records::column_batches;
        return draft;
      }
      if (step.plans()) {
        draft.chain().sink = ToRefinement{};
        draft.stage().after = awaited_by(stage);
        planning = add(std::move(draft));
      } else {
        inputs.push_back({add(std::move(draft)), InputMode::chosen});
      }
    }
  }

  /// As `blocks_of`. Rows that operators have passed on get their header and line feeds back.
  StageIndex table_blocks(const LogicalStage& stage, const Route& route) {
    if (!std::holds_alternative<JobOperator>(logical_[route.input->upstream()->stage].stated->action))
      return blocks_of(stage, route);
    return *read_as_text_.insert(add(records_of(stage, route, "read"))).first;
  }

  /// Sends the stage's records to its readers, its output or the terminal.
  void deliver(const LogicalStage& stage, Draft draft, Planned& planned) {
    const JobStage& owner = *stage.stated;
    if (!owner.output) {
      // Whoever waits for the stage must not wait for its reader too.
      if (stage.readers == 1 && !stage.awaited && !stage.delays_listing) {
        planned.draft = std::move(draft);
        return;
      }
      if (stage.readers == 0) draft.chain().sink = ToTerminal{};
      planned.index = planned.done = add(std::move(draft));
      return;
    }

    if (stage.readers > 0) {
      planned.index = add(std::move(draft));
      draft =
          reader_of({.stage = planned.index, .keep_bytes = ends_in_command(planned.index)}, owner, "write");
    }
    files::Output target = owner.output->target;
    target.overwrite = overwrite_;
    target.one_header = stage.one_header;
    draft.chain().sink = std::move(target);
    const StageIndex writer = add(std::move(draft));
    if (stage.awaited) {
      planned.done = builder_.publish_early(writer, owner);
    } else {
      builder_.publish_at_end(writer, owner);
    }
  }

  [[nodiscard]] std::vector<StageIndex> awaited_by(const LogicalStage& stage) const {
    std::vector<StageIndex> awaited;
    awaited.reserve(stage.stated->after.size());
    for (const JobStageIndex index : stage.stated->after) awaited.push_back(planned_[index].done);
    return awaited;
  }

  [[nodiscard]] bool ends_in_command(StageIndex index) const {
    const auto& steps = builder_.chain(index).steps;
    return !steps.empty() && std::holds_alternative<Command>(steps.back().action);
  }

  StageIndex add(Draft draft) { return builder_.add(std::move(draft.stage())); }

  std::vector<JobStageIndex> order_;
  std::vector<LogicalStage> logical_;
  std::vector<Planned> planned_;
  PlanBuilder builder_;
  std::set<StageIndex> read_as_text_;
  bool overwrite_;
};

}  // namespace

Plan make_plan(const Job& job, const Catalog& catalog, bool overwrite) {
  Plan plan = Planner(job, catalog, overwrite).run();
  validate(plan);
  return plan;
}

}  // namespace shoal::job
