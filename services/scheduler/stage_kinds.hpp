#pragma once

#include <algorithm>

#include "files/names.hpp"
#include "job/plan.hpp"

/// Questions about a physical stage.
namespace shoal::scheduler {

template <class Work>
bool does(const job::Stage& stage) {
  return std::holds_alternative<Work>(stage.work);
}

template <class Sink>
bool ends_in(const job::Stage& stage) {
  const auto* chain = std::get_if<job::Chain>(&stage.work);
  return chain != nullptr && std::holds_alternative<Sink>(chain->sink);
}

inline bool refines(const job::Stage& stage) {
  return does<job::Listing>(stage) || ends_in<job::ToRefinement>(stage);
}

inline bool is_housekeeping(const job::Stage& stage) { return refines(stage) || !does<job::Chain>(stage); }

inline bool runs_a_command(const job::Stage& stage) {
  return std::ranges::any_of(std::get<job::Chain>(stage.work).steps,
                             [](auto& step) { return std::holds_alternative<job::Command>(step.action); });
}

/// Whether each task writes to one plain file just as many bytes as its partition holds, below any header.
inline bool writes_known_sizes(const job::Stage& stage) {
  const auto inputs = job::block_inputs(stage);
  if (inputs.size() != 1 || inputs.front().mode != job::BlockInput::Mode::partition) return false;
  const auto& chain = std::get<job::Chain>(stage.work);
  const auto* output = std::get_if<files::Output>(&chain.sink);
  return output != nullptr && !chain.gang_call && !output->keeps_tasks_apart() &&
         files::compression_of(*output) == files::Compression::none &&
         std::ranges::all_of(chain.steps, &job::Step::only_sorts);
}

}  // namespace shoal::scheduler
