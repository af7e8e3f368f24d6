#include "executor/selection.hpp"

namespace shoal::executor {

BlockSelection selection_of(msg::Stage::Reader stage, std::uint32_t input, TaskIndex task) {
  using Mode = msg::BlockInput::Mode;
  const auto rule = stage.getWork().getChain().getSource().getBlocks()[input];
  const auto producers = stage.getSources()[input].getTasks();
  return {.input = input,
          .partition = rule.getMode() == Mode::PARTITION ? task : rule.getPartition(),
          .producers = rule.getMode() == Mode::SHARE ? share_of(producers, task, stage.getTasks())
                                                     : TaskRange{0, producers}};
}

std::optional<BlockSelection> first_selection(msg::Stage::Reader stage, const Lease& lease) {
  // A batch would not survive the handover to a program, and a kept result needs none.
  if (!stage.getWork().isChain() || stage.getProgram().size() != 0 || stage.getEnvironment().hasKeeping())
    return {};
  const auto chain = stage.getWork().getChain();
  if (chain.hasQuery() || stage.hasGang() || !chain.getSource().isBlocks()) return {};
  if (chain.getSource().getBlocks().size() == 0 || stage.getSources()[0].getOutputs().size() == 0) return {};
  const auto selection = selection_of(stage, 0, lease.tasks.first);
  return selection.producers.empty() ? std::nullopt : std::optional(selection);
}

void encode_start(const BlockSelection& selection, msg::Read::Builder out) {
  auto start = out.initStart();
  start.setInput(selection.input);
  start.setPartition(selection.partition);
  start.setFirstTask(selection.producers.first);
  start.setEndTask(selection.producers.end);
}

}  // namespace shoal::executor
