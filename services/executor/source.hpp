#pragma once

#include <optional>

#include "executor/worker_link.hpp"
#include "files/reader.hpp"

namespace shoal::executor {

/// Where a stage's tasks get their records: files, earlier stages' blocks, or nowhere.
class Source {
 public:
  /// All must outlive it.
  Source(msg::Stage::Reader stage, WorkerLink& link, const FormatRegistry& formats);

  [[nodiscard]] bool has_input() const { return files_ || !inputs_.empty(); }
  [[nodiscard]] std::optional<std::string> sole_file(TaskIndex task) const;
  [[nodiscard]] std::optional<Element> element(TaskIndex task) const;

  /// What the task needs where its chain turns rows into text.
  files::Rows rows_for(TaskIndex task);

  /// Gives the task's input to `sink`. Returns the bytes that it read from blocks.
  std::uint64_t feed(TaskIndex task, Sink& sink);
  /// The same for one of its block inputs.
  std::uint64_t feed_blocks(std::uint32_t input, TaskIndex task, Sink& sink);
  /// About how many bytes that gives.
  [[nodiscard]] std::uint64_t expected_bytes(std::uint32_t input) const;
  std::uint64_t feed_selection(const BlockSelection& selection, Sink& sink);

 private:
  struct Input {
    msg::BlockInput::Reader rule;
    msg::Stage::Source::Reader producers;
  };

  msg::Stage::Reader stage_;
  WorkerLink& link_;
  std::optional<files::Reader> files_;
  std::vector<Input> inputs_;
};

}  // namespace shoal::executor
