#pragma once

#include <optional>
#include <string>
#include <vector>

#include "job/plan.hpp"
#include "shoal/gang.hpp"

namespace shoal::job {

/// How a stage's tasks share the records of a stage that they read.
enum class Exchange { forward, hash, range, broadcast, gather, rebalance };

/// One operator in a chain. It takes what the link before it gives.
struct OperatorStep {
  OperatorCall call;
  RecordFormat output;
  bool holds_memory = false;
  RowUse row_use = RowUse::keeps;
  bool only_sorts = false;
};

/// The steps that choose a range exchange's boundaries. Both `bounds` steps are one task, whose
/// `TaskContext::partitions->count()` is the number of ranges and whose output is the refinement.
struct Sampling {
  /// Ends a producer's chain, with two partitions: all records go to 0, and samples to 1.
  OperatorStep sample;
  /// Takes partition 1 of every `sample`.
  OperatorStep bounds_from_samples;
  /// Takes plain records from evenly spread offsets in files.
  OperatorStep bounds_from_files;
};

/// Moves each record to the one task that must see it.
struct Shuffle {
  /// Ends a chain, and fills `TaskContext::partitions`. It stays even where there is only one partition.
  OperatorStep partition;
  /// If set, `partition` gets range boundaries as its `TaskContext::refinement`.
  std::optional<Sampling> sampling;
};

/// The physical steps of one use of an operator, in order.
struct Expansion {
  enum class Input {
    required,
    refused,
    elements,  ///< Files, read through a view or as arrays.
  };

  Input input = Input::required;
  /// Before the shuffle, on any share of the records, such as a combiner. Empty if there is no shuffle.
  std::vector<OperatorStep> partial;
  std::optional<Shuffle> shuffle;
  /// In the stage's own tasks. Never empty.
  std::vector<OperatorStep> main;
  /// True if `main` holds all of its input, so that a large input needs more tasks than there are cores.
  bool holds_input = false;
  /// If not empty, it replaces `main` where records may hold `hidden_line_feed`.
  std::vector<OperatorStep> main_for_rows;
  /// It reads keys as decimal text.
  bool parses_numbers = false;
  /// It gives `key<TAB>value`.
  bool gives_pairs = false;
};

/// What the planner knows of operators. They are a later layer, which implements this.
class Catalog {
 public:
  virtual ~Catalog() = default;

  /// The operators that a job file may name, in the order to list them.
  [[nodiscard]] virtual std::vector<std::string> names() const = 0;

  /// The options that one of `names()` knows. The planner refuses any other.
  [[nodiscard]] virtual std::vector<std::string> option_names(const std::string& name) const = 0;

  /// Throws an `invalid` error if an option is missing or wrong, or if the operator cannot take such records.
  /// The planner adds the stage and the line.
  [[nodiscard]] virtual Expansion expand(const OperatorCall& call, RecordFormat input) const = 0;

  /// Those that a job file may name besides `names()`.
  [[nodiscard]] virtual const GangRegistry& gangs() const = 0;

  /// For a job file's `hash`, `range` or `rebalance`. The first two bring equal keys to one task, whichever
  /// stage they come from.
  [[nodiscard]] virtual Shuffle shuffle(Exchange exchange, RecordFormat records) const = 0;

  /// For `sorted`: orders one task's records by key.
  [[nodiscard]] virtual OperatorStep sorter(RecordFormat records) const = 0;
};

}  // namespace shoal::job
