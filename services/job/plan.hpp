#pragma once

#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/ids.hpp"
#include "base/time.hpp"
#include "files/spec.hpp"
#include "job/query.hpp"
#include "resources/named.hpp"
#include "shoal/operator.hpp"

/// The physical plan: what the client makes of a job file, and the cluster runs. schema/plan.capnp mirrors
/// it.
namespace shoal::job {

inline constexpr std::uint32_t max_tasks = 1'000'000'000;
/// The most tasks in a stage that reads a hash, range or rebalance exchange.
inline constexpr std::uint32_t max_partitions = 100'000;
inline constexpr std::uint32_t max_physical_stages = 100'000;
/// The most steps in one chain.
inline constexpr std::uint32_t max_steps = 64;
inline constexpr std::uint32_t max_retries = 1000;
inline constexpr std::uint32_t max_gang_tasks = 4096;

struct Command {
  /// For a shell line: `bash -o pipefail -c LINE`.
  std::vector<std::string> arguments;
  /// Statuses that count as success. A shell line's include 141.
  std::vector<std::int32_t> ok_exit{0};
  /// `NAME=VALUE`, on top of the job's environment: the stage's `env` and, for a shell line, the parameters.
  std::vector<std::string> environment;
  /// For `shoal each`: one item a task, each ended by NUL. It replaces `{}` in the arguments.
  std::string items;

  bool operator==(const Command&) const = default;
};

struct OperatorCall {
  std::string name;  ///< In the executor's registry.
  Options options;

  bool operator==(const OperatorCall&) const = default;
};

/// What a step does with the rows of a table, such as a CSV file's.
enum class RowUse {
  keeps,    ///< It gives whole rows, so their header still fits.
  derives,  ///< It gives other records, which may hold parts of rows.
  reads,    ///< It takes them as plain text, and what it gives are no rows.
};

/// One link of a task's chain.
struct Step {
  std::string stage;  ///< The job file's stage that it comes from, for logs and messages.
  RecordFormat input;
  std::variant<Command, OperatorCall> action;
  /// True if it keeps working memory. A task's memory is divided among such steps.
  bool holds_memory = false;
  /// For an operator. The chain's `RowsAsText` follows from it.
  RowUse row_use = RowUse::keeps;
  /// It gives the very records that it takes, in an order that depends on them alone.
  bool only_sorts = false;

  bool operator==(const Step&) const = default;
};

/// Blocks from an earlier stage, in the order of that stage's tasks.
struct BlockInput {
  enum class Mode {
    share,      ///< Partition 0 of a contiguous share of the producers: forward, and gather with one task.
    partition,  ///< The task's own partition of every producer.
    whole,      ///< Partition `partition` of every producer: broadcast, and samples.
    chosen,     ///< Whatever the plan of the chain's query says.
  };
  StageIndex stage = 0;
  Mode mode = Mode::share;
  std::uint32_t partition = 0;
  /// A command's output passes byte for byte, if the task reads one producer and nothing else.
  bool keep_bytes = false;

  bool operator==(const BlockInput&) const = default;
};

/// The task's share of the files that an earlier stage listed.
struct FileSource {
  files::Input input;
  StageIndex listing = 0;
  /// Instead, about this many records from evenly spread offsets in all of the files.
  bool sample = false;

  bool operator==(const FileSource&) const = default;
};

/// The chain's records stay on the worker, as blocks for the stages that read them.
struct ToBlocks {
  bool operator==(const ToBlocks&) const = default;
};
/// They go to the job's standard output.
struct ToTerminal {
  bool operator==(const ToTerminal&) const = default;
};
/// They are the stage's refinement: decided once, stored, and given to the stages that it refines.
struct ToRefinement {
  bool operator==(const ToRefinement&) const = default;
};

/// Rows travel without their header, and with their inner line feeds hidden. This is where they get both
/// back. Whether an input has rows at all is known only once it is listed.
struct RowsAsText {
  enum class Header { none, first_task, every_task };

  /// The listings of the files that they come from. Empty if the chain reads those itself.
  std::vector<StageIndex> listings;
  /// The number of steps stands for the sink.
  std::uint32_t before_step = 0;
  Header header = Header::none;

  bool operator==(const RowsAsText&) const = default;
};

/// One of a gang operator's inputs.
struct GangInput {
  std::string name;
  RecordFormat records;
  /// If not set, it is the chain's next block input.
  std::optional<files::Input> files;
  /// The stage that lists the files. For blocks that hold a table's rows, the one that has their header.
  std::optional<StageIndex> listing;

  bool operator==(const GangInput&) const = default;
};

struct GangCall {
  OperatorCall call;
  RecordFormat output;
  std::vector<GangInput> inputs;

  bool operator==(const GangCall&) const = default;
};

/// A task that reads its source, passes it through the steps in order, and keeps the result.
struct Chain {
  /// Several block inputs are read one after the other; with none, the task has no input.
  std::variant<std::vector<BlockInput>, FileSource> source;
  std::vector<Step> steps;
  RecordFormat output;
  std::variant<ToBlocks, ToTerminal, ToRefinement, files::Output> sink;
  std::optional<RowsAsText> rows_as_text;
  /// If set, it reads the block inputs, and the steps get its result.
  std::optional<QueryStep> query;
  /// So does this.
  std::optional<GangCall> gang_call;

  bool operator==(const Chain&) const = default;
};

/// A task that lists and splits files. Its refinement gives the reading stage its width and its shares.
struct Listing {
  files::Input input;
  files::SplitGoal goal;

  bool operator==(const Listing&) const = default;
};

struct StagedOutput {
  StageIndex writer = 0;
  files::Output output;

  bool operator==(const StagedOutput&) const = default;
};

/// A task that publishes outputs. The stage has every writer in its `after`.
struct Commit {
  std::vector<StagedOutput> outputs;

  bool operator==(const Commit&) const = default;
};

/// A task that removes what writers have staged, and gangs' checkpoints. It runs last, if there may be any.
struct Discard {
  std::vector<StagedOutput> outputs;

  bool operator==(const Discard&) const = default;
};

/// How many tasks a stage has.
struct Width {
  enum class Rule {
    fixed,      ///< `tasks`.
    listed,     ///< As its `FileSource::listing` says.
    inputs,     ///< As many as the widest of its `share` inputs.
    automatic,  ///< From the cluster's cores and the size of its input, when that is first needed.
    planned,    ///< As the planning of its query says, which is the stage that refines it.
  };
  Rule rule = Rule::fixed;
  std::uint32_t tasks = 1;
  /// For `automatic`: a task holds its input in memory, so a large input needs more tasks than cores.
  bool holds_input = false;

  bool operator==(const Width&) const = default;
};

/// What `TaskContext::partitions->count()` is for a stage's tasks.
struct Fanout {
  std::uint32_t count = 1;
  /// If set, the width of this later stage instead.
  std::optional<StageIndex> width_of;

  bool operator==(const Fanout&) const = default;
};

/// Stages refer only to earlier ones, apart from `fanout`.
struct Stage {
  std::string name;  ///< Such as `words+counts.partial` or `sorted.bounds`; unique in the plan.
  std::variant<Chain, Listing, Commit, Discard> work;
  Width width;
  Fanout fanout;
  /// The stage whose refinement its operators see as `TaskContext::refinement`.
  std::optional<StageIndex> refined_by;
  /// Stages that must have succeeded, besides its inputs, its listing and `refined_by`.
  std::vector<StageIndex> after;

  /// On top of the profile's. With neither naming `cpu`, a task takes one core.
  NamedResources resources;
  std::string profile;
  Labels labels;
  std::uint32_t retries = 0;
  bool rerun = true;
  std::optional<Duration> time_limit;
  /// Its tasks start together, and if one ends badly, all do.
  bool gang = false;
  /// The absolute path of the user's program that is its executor. Empty for Shoal's own.
  std::string program;

  bool operator==(const Stage&) const = default;
};

struct Plan {
  std::string name;
  std::string queue;  ///< Empty for the default one.
  std::int32_t priority = 0;
  std::vector<Stage> stages;

  bool operator==(const Plan&) const = default;
};

/// The stages whose results a stage reads: its block inputs and its planners. One may repeat.
std::vector<StageIndex> sources_of(const Stage& stage);

/// Its listings and `refined_by`.
std::vector<StageIndex> planners_of(const Stage& stage);

inline std::span<const BlockInput> block_inputs(const Stage& stage) {
  const auto* chain = std::get_if<Chain>(&stage.work);
  const auto* inputs = chain == nullptr ? nullptr : std::get_if<std::vector<BlockInput>>(&chain->source);
  return inputs == nullptr ? std::span<const BlockInput>{} : *inputs;
}

/// Nothing unless the stage has a `FileSource`.
inline std::optional<StageIndex> listing_of(const Stage& stage) {
  const auto* chain = std::get_if<Chain>(&stage.work);
  const auto* files = chain == nullptr ? nullptr : std::get_if<FileSource>(&chain->source);
  return files == nullptr ? std::nullopt : std::optional(files->listing);
}

/// Null unless the stage runs a gang operator.
inline const GangCall* gang_call_of(const Stage& stage) {
  const auto* chain = std::get_if<Chain>(&stage.work);
  return chain != nullptr && chain->gang_call ? &*chain->gang_call : nullptr;
}

/// Null unless the stage is a step of a query.
inline const QueryStep* query_of(const Stage& stage) {
  const auto* chain = std::get_if<Chain>(&stage.work);
  return chain != nullptr && chain->query ? &*chain->query : nullptr;
}

inline bool is_query_round(const Stage& stage) {
  return query_of(stage) != nullptr && query_of(stage)->is_round();
}

}  // namespace shoal::job
