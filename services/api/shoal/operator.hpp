#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "shoal/element.hpp"
#include "shoal/error.hpp"
#include "shoal/records.hpp"

namespace shoal {

class Framer;

/// Takes one task's records. A task is a chain of sinks, each of which feeds the next.
///
/// Only `put` must be written. Override the others where packed bytes are quicker to work on.
class Sink {
 public:
  explicit Sink(RecordFormat format);
  virtual ~Sink();
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;

  /// The format of the records that this sink takes.
  [[nodiscard]] RecordFormat format() const { return format_; }

  virtual void put(Records records) = 0;

  /// By default, finds the block's records and calls `put`.
  virtual void put_block(const Block& block);

  /// Takes a stream that is cut anywhere, such as a command's output. By default, gathers whole records and
  /// calls `put_block`; a sink that overrides this keeps the stream byte for byte.
  virtual void put_bytes(std::string_view bytes);

  /// Ends the stream of `put_bytes`. By default, a last line without its LF becomes a record.
  virtual void end_bytes();

  /// Called once after all input, on each sink of the chain in order. It does not call the next sink's.
  virtual void finish() {}

  /// True once further input would change nothing, so that a source may stop early.
  [[nodiscard]] virtual bool satisfied() const { return false; }

 private:
  RecordFormat format_;
  std::unique_ptr<Framer> framer_;
};

/// The end of a chain whose records go to another stage. `put` and its kin fill partition 0.
class Partitions : public Sink {
 public:
  using Sink::Sink;

  [[nodiscard]] virtual std::uint32_t count() const = 0;

  /// Sends `records[i]` to partition `targets[i]`.
  virtual void scatter(Records records, std::span<const std::uint32_t> targets) = 0;

  /// Sends bytes that the reader gets as one `put_block`, whatever they hold.
  virtual void put_message(std::uint32_t partition, std::string_view bytes) = 0;
};

/// An operator's options from the job file, as text: `true`, `12`, `[a-z]+`.
using Options = std::map<std::string, std::string, std::less<>>;

/// What an operator knows of its task. It outlives the operator.
struct TaskContext {
  std::uint32_t task = 0;
  std::uint32_t tasks = 1;
  RecordFormat input;
  /// The working memory that this operator keeps to, with the blocks that it holds on to.
  std::uint64_t memory_bytes = 0;
  /// What a planning task of this stage decided, such as range boundaries. Often empty.
  std::string_view refinement;
  /// Opens an empty file with no name, for what exceeds `memory_bytes`. The caller closes it.
  std::function<int()> open_scratch;
  /// Where the output goes to another stage, the end of the chain. Otherwise null.
  Partitions* partitions = nullptr;
  /// Where the operator reads a view or an array file, the type of its numbers. They come by `put_bytes`.
  std::optional<Element> element;
};

/// Makes the operator for one task. It gives its records to `next`, and throws `Error` to fail the task.
/// It outlives what it makes, so it can pass state on from task to task.
using Operator = std::function<std::unique_ptr<Sink>(const TaskContext& context, Sink& next)>;

/// Operators by name. Each entry reads its options once for a stage, and throws `Error` if they are wrong.
using OperatorRegistry = std::map<std::string, std::function<Operator(const Options&)>, std::less<>>;

}  // namespace shoal
