#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "job/catalog.hpp"
#include "job/job.hpp"

/// What each stage of a job must do, before anything is decided about physical stages.
namespace shoal::job {

/// A step that is in no chain yet.
struct Link {
  std::variant<Command, OperatorCall> action;
  RecordFormat output;
  bool holds_memory = false;
  RowUse row_use = RowUse::keeps;
  bool only_sorts = false;
};

Link link_of(const OperatorStep& step);

/// How one input's records reach the stage's tasks.
struct Route {
  const JobInput* input = nullptr;
  /// A shuffle, or else `forward`, `broadcast` or `gather`.
  std::variant<Exchange, Shuffle> way;

  [[nodiscard]] const Shuffle* shuffle() const { return std::get_if<Shuffle>(&way); }
  [[nodiscard]] bool is(Exchange exchange) const {
    return shuffle() == nullptr && std::get<Exchange>(way) == exchange;
  }
};

struct LogicalStage {
  const JobStage* stated = nullptr;
  std::vector<Route> routes;
  /// Before the shuffle, on each input.
  std::vector<Link> partial;
  /// In the stage's own tasks. Empty only for a query or a gang operator.
  std::vector<Link> main;
  /// With its tables and its result.
  std::optional<Query> query;
  /// With an input for each route, and no listings yet.
  std::optional<GangCall> gang_call;
  /// As stated, or as the inputs demand.
  std::optional<std::uint32_t> tasks;
  bool holds_input = false;
  /// Its tasks repeat a header, which its output has once.
  bool one_header = false;

  /// How many inputs of other stages name it.
  std::size_t readers = 0;
  /// How many of them are a gang operator's, with no shuffle on the way.
  std::size_t gang_readers = 0;
  /// Some `after` names it, so its output is published early.
  bool awaited = false;
  /// It waits for an `after` that may make the files of a stage that reads it, so their listing waits for it.
  bool delays_listing = false;
  /// A command runs once for each of its tasks, here or along forward edges.
  bool feeds_command = false;
};

/// One for each of `job.stages`, which must outlive them. `order` is the job's `dependency_order`. Throws an
/// `invalid` error where a stage's operator, inputs and tasks do not fit together.
std::vector<LogicalStage> resolve_stages(const Job& job, const std::vector<JobStageIndex>& order,
                                         const Catalog& catalog);

}  // namespace shoal::job
