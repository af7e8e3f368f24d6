#include "blocks/input_reader.hpp"

#include <algorithm>

namespace shoal::blocks {
namespace {

/// How far a task's input is fetched ahead, over all holders.
constexpr std::size_t window_bytes = 4 * mib;
constexpr std::size_t min_credit_bytes = 16 * kib;

}  // namespace

InputReader::InputReader(FetchRequest selection, std::vector<HeldOutput> outputs)
    : selection_(std::move(selection)), outputs_(std::move(outputs)) {
  for (std::size_t i = 0; i < outputs_.size(); ++i) sources_[outputs_[i].holder].unfinished.push_back(i);
  for (const auto& [holder, source] : sources_) offer_if_empty(source);
  selection_.credit_bytes =
      std::clamp<std::size_t>(window_bytes / (sources_.size() + 1), min_credit_bytes, max_credit_bytes);
}

void InputReader::offer_if_empty(const Source& source) {
  if (source.arrived.empty() && !source.unfinished.empty()) askable_.insert(source.unfinished.front());
}

std::vector<InputReader::Fetch> InputReader::next_fetches() {
  std::vector<Fetch> fetches;
  while (!askable_.empty() && (*askable_.begin() == next_output_ || ahead_bytes_ < window_bytes)) {
    const WorkerId holder = outputs_[askable_.extract(askable_.begin()).value()].holder;
    const auto& source = sources_.at(holder);
    auto& request = fetches.emplace_back(Fetch{holder, selection_}).request;
    request.skip_blocks = source.skip_blocks;
    for (std::size_t i = 0; i < std::min(source.unfinished.size(), max_fetch_outputs); ++i) {
      request.outputs.push_back(outputs_[source.unfinished[i]].name);
    }
    ahead_bytes_ += selection_.credit_bytes;
  }
  return fetches;
}

void InputReader::on_fetched(WorkerId holder, Gathered answer) {
  auto& source = sources_.at(holder);
  ahead_bytes_ -= selection_.credit_bytes;
  for (auto& part : answer.parts) {
    ahead_bytes_ += part.blocks.bytes;
    source.arrived.push_back({source.unfinished.at(part.output), std::move(part.blocks)});
  }
  const auto finished = std::min<std::size_t>(answer.progress.finished_outputs, source.unfinished.size());
  source.unfinished.erase(source.unfinished.begin(),
                          source.unfinished.begin() + static_cast<std::ptrdiff_t>(finished));
  source.skip_blocks = answer.progress.skip_blocks;
  offer_if_empty(source);
}

std::vector<Piece> InputReader::take_ready() {
  std::vector<Piece> ready;
  for (; !finished(); ++next_output_) {
    auto& source = sources_.at(outputs_[next_output_].holder);
    while (!source.arrived.empty() && source.arrived.front().output == next_output_) {
      ahead_bytes_ -= source.arrived.front().blocks.bytes;
      ready.push_back(std::move(source.arrived.front().blocks));
      source.arrived.pop_front();
      offer_if_empty(source);
    }
    if (!source.unfinished.empty() && source.unfinished.front() == next_output_) break;
  }
  return ready;
}

}  // namespace shoal::blocks
