#pragma once

#include <span>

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

inline std::span<const job::BlockInput> block_inputs(const job::Stage& stage) {
  const auto* chain = std::get_if<job::Chain>(&stage.work);
  const auto* inputs = chain == nullptr ? nullptr : std::get_if<std::vector<job::BlockInput>>(&chain->source);
  return inputs == nullptr ? std::span<const job::BlockInput>{} : *inputs;
}

inline std::optional<StageIndex> listing_of(const job::Stage& stage) {
  const auto* chain = std::get_if<job::Chain>(&stage.work);
  const auto* files = chain == nullptr ? nullptr : std::get_if<job::FileSource>(&chain->source);
  return files == nullptr ? std::nullopt : std::optional(files->listing);
}

}  // namespace shoal::scheduler
