#pragma once

#include "executor/children.hpp"
#include "executor/command_line.hpp"
#include "executor/peak_memory.hpp"
#include "executor/task_log.hpp"
#include "files/pipe_sink.hpp"
#include "records/buffer.hpp"
#include "shoal/operator.hpp"

namespace shoal::executor {

/// A running command as a link of a chain: what it is given goes to its standard input, and its standard
/// output goes to the next sink. One thread serves all its pipes, so it can never block on one while it waits
/// on another.
class RunningCommand final : public Sink, public files::PipeSink {
 public:
  struct Setup {
    const CommandLine& line;
    RecordFormat format;
    bool has_input;
    /// Such as `the command`; begins the message of a failure.
    std::string_view title;
    /// Its peak of memory is added to this when it exits.
    std::uint64_t& peak_bytes;
  };

  RunningCommand(const Setup& setup, Children& children, TaskLog log, Sink& next);

  void put(Records records) override;
  void put_block(const Block& block) override { put_bytes(block.bytes); }
  void put_bytes(std::string_view bytes) override;
  std::size_t splice(int fd, std::optional<std::uint64_t> offset, std::size_t bytes) override;
  void end_bytes() override {}
  void finish() override;
  [[nodiscard]] bool satisfied() const override { return ended_; }

 private:
  struct Pipe {
    Pipe() = default;
    /// This process's end does not block.
    explicit Pipe(bool to_child);
    /// Bulk data moves faster through a larger pipe, which short commands need not pay for.
    void note_moved(std::size_t bytes);

    Fd ours;
    Fd theirs;
    std::size_t moved_bytes = 0;
  };

  /// A pipe is locked while bytes are copied into it or out, so its two ends would take turns. For a long
  /// stream this process copies through a pipe of its own, and only moves pages to or from the command's.
  struct Relay {
    /// Opens it if a stream has moved enough.
    bool serves(const Pipe& pipe);

    Fd out;
    Fd in;
  };

  void flush_packed();
  void write_input(std::string_view bytes);
  /// Calls `move(moved_bytes)`, which is like `write`, until so many bytes are in the input. Returns fewer if
  /// the command has ended, or else leaves the cause in `errno`.
  template <class Move>
  std::size_t fill_input(std::size_t bytes, Move move);
  void pass_output_on();
  void pause_if_trickling();
  /// Waits until something can be done, and passes on output. Returns false if `timeout_ms` passed first.
  bool serve_pipes(int timeout_ms);
  void serve_while_running() { serve_pipes(exit_signal_ ? peak_.sample(pid_) : -1); }
  /// Returns what could be read at once, and closes the pipe at its end.
  std::string_view read_from(Pipe& pipe);
  void run_to_end();

  Setup setup_;
  TaskLog log_;
  Sink& next_;
  files::PipeSink* next_pipe_;  ///< Null unless the next is a command too.
  Pipe input_;
  Pipe output_{false};
  Pipe errors_{false};
  Relay input_relay_;
  Relay output_relay_;
  pid_t pid_ = 0;
  Fd exit_signal_;
  int wait_status_ = 0;
  CommandPeak peak_;
  bool ended_ = false;
  /// Through all its pipes, when they were last polled.
  std::size_t polled_at_bytes_ = 0;
  records::Buffer received_;
  records::Buffer packed_;
  std::size_t packed_bytes_ = 0;
};

}  // namespace shoal::executor
