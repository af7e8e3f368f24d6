#include "protocol/data_codec.hpp"

#include <algorithm>
#include <ranges>

#include "base/error.hpp"

namespace shoal::protocol {

Frame encode_fetch(const Arenas& arenas, std::uint64_t id, const blocks::FetchRequest& request) {
  return Frame::encode(arenas, 16 * request.outputs.size(), [&](msg::Message::Builder out) {
    auto fetch = out.initFetch();
    fetch.setId(id);
    fetch.setJob(raw(request.stage.job));
    fetch.setStage(request.stage.index);
    fetch.setPartition(request.partition);
    fetch.setFirstTask(request.tasks.first);
    fetch.setEndTask(request.tasks.end);
    fetch.setSkipBlocks(request.skip_blocks);
    fetch.setCreditBytes(request.credit_bytes);
    encode(request.outputs, fetch.initOutputs(request.outputs.size()));
  });
}

blocks::FetchRequest decode(msg::Fetch::Reader fetch) {
  return {.stage = {JobId{fetch.getJob()}, fetch.getStage()},
          .partition = fetch.getPartition(),
          .tasks = {fetch.getFirstTask(), fetch.getEndTask()},
          .outputs = decode(fetch.getOutputs()),
          .skip_blocks = fetch.getSkipBlocks(),
          .credit_bytes = std::min(fetch.getCreditBytes(), blocks::max_credit_bytes)};
}

Frame encode_fetched(const Arenas& arenas, msg::Fetch::Reader fetch, blocks::Gathered gathered) {
  const auto kept = std::make_shared<const blocks::Gathered>(std::move(gathered));
  const auto& progress = kept->progress;
  blocks::Attachment attachment{.owner = kept};
  std::vector<std::uint32_t> output_bytes(kept->parts.empty() ? 0 : kept->parts.back().output + 1);
  for (const auto& part : kept->parts) {
    attachment.pieces.emplace_back(part.blocks.span().data(), part.blocks.bytes);
    output_bytes[part.output] += part.blocks.bytes;
  }
  auto fill = [&](msg::Message::Builder out) {
    auto fetched = out.initFetched();
    fetched.setId(fetch.getId());
    fetched.setJob(fetch.getJob());
    fetched.setOutputBytes(kj::arrayPtr(output_bytes.data(), output_bytes.size()));
    fetched.setFinishedOutputs(progress.finished_outputs);
    fetched.setSkipBlocks(progress.skip_blocks);
    if (!progress.problem.empty()) fetched.setProblem(progress.problem);
  };
  return Frame::encode(arenas, 4 * output_bytes.size() + progress.problem.size(), fill,
                       std::move(attachment));
}

blocks::FetchProgress decode_progress(msg::Fetched::Reader fetched) {
  return {fetched.getFinishedOutputs(), fetched.getSkipBlocks(), fetched.getProblem()};
}

blocks::Gathered decode_fetched(msg::Fetched::Reader fetched, const blocks::Piece& attachment,
                                std::size_t outputs_asked) {
  blocks::Gathered gathered{.progress = decode_progress(fetched)};
  std::size_t offset = 0;
  for (std::uint32_t output = 0; const auto bytes : fetched.getOutputBytes()) {
    if (bytes != 0)
      gathered.parts.push_back({{attachment.extent, attachment.offset + offset, bytes}, output});
    offset += bytes;
    ++output;
  }
  if (offset != attachment.bytes || fetched.getOutputBytes().size() > outputs_asked) {
    fail(Fault::failed, "its answer does not fit the request");
  }
  return gathered;
}

std::vector<blocks::BlockEntry> decode(msg::Publish::Reader publish) {
  std::vector<blocks::BlockEntry> entries;
  entries.reserve(publish.getEntries().size());
  for (const auto entry : publish.getEntries()) {
    entries.push_back({blocks::SegmentId{entry.getSegment()}, entry.getOffset(), entry.getBytes(),
                       entry.getTask(), entry.getPartition()});
  }
  return entries;
}

Frame encode_lent(const Arenas& arenas, blocks::SegmentId id, const blocks::Extent& extent) {
  return Frame::encode(arenas, 0, [&](msg::Message::Builder out) {
    auto lent = out.initLent();
    lent.setSegment(raw(id));
    lent.setOffset(extent.offset);
    lent.setBytes(extent.bytes);
    lent.setCold(extent.cold);
  });
}

blocks::InputReader open_input(msg::Read::Start::Reader start, msg::Stage::Reader stage) {
  if (start.getInput() >= stage.getSources().size()) fail(Fault::failed, "the stage has no such input");
  const auto source = stage.getSources()[start.getInput()];
  const auto outputs = source.getOutputs();
  const TaskRange tasks{start.getFirstTask(), start.getEndTask()};

  const auto positions = std::views::iota(0U, outputs.size());
  auto position = std::ranges::partition_point(
      positions, [&](unsigned i) { return outputs[i].getEndTask() <= tasks.first; });
  std::vector<blocks::HeldOutput> held;
  for (; position != positions.end() && outputs[*position].getFirstTask() < tasks.end; ++position) {
    const auto output = outputs[*position];
    held.push_back({{LeaseId{output.getLease()}, output.getFirstTask()}, WorkerId{output.getWorker()}});
  }
  return {{.stage = {JobId{stage.getJob()}, source.getStage()},
           .partition = start.getPartition(),
           .tasks = tasks},
          std::move(held)};
}

Frame encode_batch(const Arenas& arenas, std::uint64_t id, std::span<const blocks::Piece> blocks, bool last) {
  return Frame::encode(arenas, 16 * blocks.size(), [&](msg::Message::Builder out) {
    auto batch = out.initBatch();
    batch.setId(id);
    batch.setLast(last);
    auto runs = batch.initRuns(blocks.size());
    for (unsigned i = 0; const auto& piece : blocks) {
      runs[i].setOffset(piece.extent->offset + piece.offset);
      runs[i++].setBytes(piece.bytes);
    }
  });
}

Frame encode_unreadable(const Arenas& arenas, const std::string& problem, WorkerId lost_holder) {
  return Frame::encode(arenas, problem.size(), [&](msg::Message::Builder out) {
    auto batch = out.initBatch();
    batch.setProblem(problem);
    batch.setLostHolder(raw(lost_holder));
  });
}

}  // namespace shoal::protocol
