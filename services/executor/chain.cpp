#include "executor/chain.hpp"

#include <algorithm>
#include <deque>

#include "base/error.hpp"
#include "base/text.hpp"
#include "executor/command.hpp"
#include "executor/gang_rank.hpp"
#include "executor/kept_results.hpp"
#include "executor/recorder.hpp"
#include "executor/roll_call.hpp"
#include "executor/scratch_files.hpp"
#include "executor/sinks.hpp"
#include "executor/source.hpp"
#include "files/codec.hpp"
#include "files/writer.hpp"
#include "programs/description.hpp"

namespace shoal::executor {
namespace {

Operator prepare_operator(msg::OperatorCall::Reader call, const OperatorRegistry& operators) {
  const auto entry = operators.find(view(call.getName()));
  if (entry == operators.end()) programs::fail_to_find(view(call.getName()));
  return entry->second(options_of(call));
}

class ChainRunner final : public StageRunner {
 public:
  ChainRunner(msg::Stage::Reader stage, const Facilities& facilities)
      : stage_(stage),
        chain_(stage.getWork().getChain()),
        facilities_(facilities),
        source_(stage, facilities.link, facilities.repertoire.formats),
        format_(files::decode(chain_.getOutput())),
        blocks_(facilities.block_writer, format_, stage.getPartitions()),
        block_sink_(blocks_, format_),
        refinement_sink_(format_, stage.getPartitions()),
        refinement_(view(stage.getRefinement())) {
    refinement_.reserve(refinement_.size() + padding_bytes);
    if (chain_.getSink().isRefinement()) partitions_ = &refinement_sink_;
    if (chain_.getSink().isBlocks() || chain_.getSink().isTerminal()) partitions_ = &block_sink_;
    if (stage.getEnvironment().hasKeeping()) {
      kept_.emplace(stage);
      // A query's planning gives more than what reaches its sink, and is quick to repeat.
      if (!chain_.hasQuery() || chain_.getQuery().getStep() != 0) recorder_.emplace(format_, partitions_);
    }
    for (const auto step : chain_.getSteps()) prepare(step);
    if (chain_.hasQuery()) query_ = facilities.repertoire.queries(stage, facilities.link, facilities.warm);
  }

  void begin_lease(const Lease& lease, msg::Slot::Reader slot) override {
    lease_ = lease;
    slot_ = slot;
    if (query_) query_->begin_lease(lease, slot);
    const auto holders =
        std::ranges::count_if(steps_, [](const Step& step) { return step.plan.getHoldsMemory(); });
    std::vector<std::string> variables;
    if (stage_.hasGang() &&
        std::ranges::any_of(steps_, [](const Step& step) { return step.plan.isCommand(); }))
      variables = gang_variables(facilities_.link, stage_, lease, slot, master_port_);
    for (auto& step : steps_) {
      step.context.memory_bytes = slot.getMemoryBytes() / std::max<std::ptrdiff_t>(holders, 1);
      if (step.command) step.command->set_lease(lease, slot, variables);
    }
    if (partitions_ == nullptr) {
      const auto sources = stage_.getSources();
      file_sink_.emplace(
          files::decode(chain_.getSink().getFiles()), format_, staging_token(stage_, stage_.getIndex()),
          lease.id, sources.size() == 1 ? numbers_of(sources[0].getOffsets()) : std::vector<std::uint64_t>());
    }
  }

  TaskResult run(TaskIndex task) override {
    if (file_sink_) file_sink_->begin_task(task);
    if (partitions_ == &block_sink_) blocks_.begin_task({lease_.stage, lease_.id, task, lease_.attempt});

    Sink& sink = file_sink_ ? static_cast<Sink&>(*file_sink_) : *partitions_;
    TaskResult result = recorder_ ? replay_or_record(task, sink) : compute(task, sink);
    if (file_sink_) {
      result.output_bytes = file_sink_->end_task();
    } else if (partitions_ == &refinement_sink_) {
      result.refinement = result.refinement.value_or(files::Listing{});
      result.refinement->bytes = refinement_sink_.take();
    } else {
      auto written = blocks_.end_task();
      result.entries = std::move(written.entries);
      result.held_back = blocks_.holds_back();
      result.output_bytes = result.block_bytes_encoded = written.payload_bytes;
      result.checksum = written.checksum;
    }
    return result;
  }

  std::vector<blocks::BlockEntry> flush() override { return blocks_.flush(); }

  void end_lease() override {
    for (auto& step : steps_) step.running.reset();
    meter_task();
    facilities_.children.sweep();
    master_port_ = {};
    if (query_) query_->end_lease();
    refinement_sink_.take();
    row_writer_.reset();
    file_sink_.reset();
  }

 private:
  struct Step {
    msg::Step::Reader plan;
    TaskContext context;
    Operator make_operator;
    std::optional<CommandLine> command;
    std::string title;
    std::unique_ptr<Sink> running;
  };

  TaskResult compute(TaskIndex task, Sink& sink) {
    Sink* first = &taking_rows(steps_.size(), task, sink);
    const auto element = source_.element(task);
    if (!steps_.empty()) steps_.front().context.element = element;
    for (auto i = steps_.size(); i-- > 0;) {
      steps_[i].running = start(steps_[i], task, i > 0 || source_.has_input(), *first);
      first = &taking_rows(i, task, *steps_[i].running);
    }
    if (element) require_elements_taken(*element, *first);
    TaskResult result;
    if (query_) {
      query_->feed(task, *first, partitions_for_steps(), result);
    } else if (chain_.hasGangCall()) {
      result.block_bytes_read = run_gang_rank(stage_, lease_, slot_, facilities_, source_, *first);
    } else {
      result.block_bytes_read = source_.feed(task, *first);
    }
    // Each is dropped as soon as it has finished, which frees its memory for the next.
    for (auto& step : steps_) std::exchange(step.running, nullptr)->finish();
    meter_task();
    facilities_.children.sweep();
    return result;
  }

  void meter_task() {
    facilities_.meter.add({.peak_memory_bytes = std::exchange(commands_peak_bytes_, 0),
                           .spilled_bytes = scratch_files_.take_closed_bytes()});
  }

  TaskResult replay_or_record(TaskIndex task, Sink& sink) {
    if (const Fd earlier = kept_->find(task)) {
      replay(earlier.get(), sink, partitions_);
      return {};
    }
    const Fd recording = kept_->start(lease_);
    recorder_->begin_task(sink, recording.get());
    TaskResult result = compute(task, *recorder_);
    recorder_->end_task();
    kept_->keep(recording, lease_, task);
    return result;
  }

  Partitions* partitions_for_steps() {
    return recorder_ && partitions_ != nullptr ? &*recorder_ : partitions_;
  }

  void prepare(msg::Step::Reader plan) {
    auto& step = steps_.emplace_back();
    step.plan = plan;
    step.context = {.tasks = stage_.getTasks(),
                    .input = files::decode(plan.getInput()),
                    .refinement = refinement_,
                    .open_scratch = [this] { return scratch_files_.open(); },
                    .partitions = partitions_for_steps()};
    if (plan.isCall()) {
      step.make_operator = prepare_operator(plan.getCall(), facilities_.repertoire.operators);
      return;
    }
    step.command.emplace(stage_, plan.getCommand());
    const bool fused = plan.getStage() != stage_.getName();
    step.title = fused ? "the command of " + quote(view(plan.getStage())) : "the command";
  }

  /// The sink that takes records at a position in the chain, where `next` would if no rows became text.
  Sink& taking_rows(std::size_t position, TaskIndex task, Sink& next) {
    if (!chain_.hasRowsAsText() || chain_.getRowsAsText().getBeforeStep() != position) return next;
    const auto rows = source_.rows_for(task);
    if (rows.header.empty() && !rows.hides_line_feeds) return next;
    return row_writer_.emplace(rows, next);
  }

  /// The planner knows the size of an element only if the job file states it.
  void require_elements_taken(Element element, const Sink& first) const {
    if (first.format().fixed() || (!steps_.empty() && steps_.front().command)) return;
    fail(Fault::invalid, R"(the input's elements would be read as lines; state etype = "{}" in its view)",
         files::name_of(Element{element.kind, element.bytes}));
  }

  std::unique_ptr<Sink> start(Step& step, TaskIndex task, bool has_input, Sink& next) {
    step.context.task = task;
    if (!step.command) return step.make_operator(step.context, next);
    step.command->set_task(task, source_.sole_file(task));
    return std::make_unique<RunningCommand>(
        RunningCommand::Setup{*step.command, step.context.input, has_input, step.title, commands_peak_bytes_},
        facilities_.children, TaskLog(facilities_.link, lease_, step.plan.getStage(), task), next);
  }

  msg::Stage::Reader stage_;
  msg::Chain::Reader chain_;
  Facilities facilities_;
  Source source_;
  std::unique_ptr<QuerySource> query_;
  RecordFormat format_;
  blocks::LeaseWriter blocks_;
  BlockSink block_sink_;
  RefinementSink refinement_sink_;
  Partitions* partitions_ = nullptr;  ///< One of those two, or null if the sink is a file.
  std::optional<files::Writer> file_sink_;
  std::optional<files::RowWriter> row_writer_;
  std::optional<KeptResults> kept_;
  std::optional<Recorder> recorder_;
  std::string refinement_;
  Lease lease_;
  msg::Slot::Reader slot_;
  MasterPort master_port_;
  ScratchFiles scratch_files_;
  std::uint64_t commands_peak_bytes_ = 0;
  std::deque<Step> steps_;
};

}  // namespace

Options options_of(msg::OperatorCall::Reader call) {
  Options options;
  for (const auto option : call.getOptions())
    options.emplace(view(option.getName()), view(option.getValue()));
  return options;
}

std::unique_ptr<StageRunner> make_chain_runner(msg::Stage::Reader stage, const Facilities& facilities) {
  return std::make_unique<ChainRunner>(stage, facilities);
}

}  // namespace shoal::executor
