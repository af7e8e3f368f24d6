#include "executor/command.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "base/error.hpp"
#include "base/text.hpp"
#include "records/pack.hpp"

namespace shoal::executor {
namespace {

constexpr std::size_t default_pipe_bytes = 64 * kib;
constexpr std::size_t bulk_pipe_bytes = 256 * kib;
/// The kernel limits how much all of an account's pipes hold, so a command with a usual split gets no more.
constexpr std::size_t least_relayed_bytes = 48 * mib;
constexpr auto filling_time = std::chrono::microseconds(50);
constexpr int straggler_notice_ms = 2000;

}  // namespace

RunningCommand::Pipe::Pipe(bool to_child) {
  std::array<int, 2> ends{};
  checked(::pipe2(ends.data(), O_CLOEXEC), "cannot make a pipe");
  ours.reset(ends.at(to_child ? 1 : 0));
  theirs.reset(ends.at(to_child ? 0 : 1));
  ::fcntl(ours.get(), F_SETFL, O_NONBLOCK);
}

void RunningCommand::Pipe::note_moved(std::size_t bytes) {
  if (moved_bytes < default_pipe_bytes && moved_bytes + bytes >= default_pipe_bytes) {
    ::fcntl(ours.get(), F_SETPIPE_SZ, bulk_pipe_bytes);
  }
  moved_bytes += bytes;
}

bool RunningCommand::Relay::serves(const Pipe& pipe) {
  if (std::array<int, 2> ends{};
      !in && pipe.moved_bytes >= least_relayed_bytes && ::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) == 0) {
    out.reset(ends[0]);
    in.reset(ends[1]);
    ::fcntl(in.get(), F_SETPIPE_SZ, bulk_pipe_bytes);
  }
  return static_cast<bool>(in);
}

RunningCommand::RunningCommand(const Setup& setup, Children& children, TaskLog log, Sink& next)
    : Sink(setup.format),
      setup_(setup),
      log_(std::move(log)),
      next_(next),
      next_pipe_(files::PipeSink::of(next)) {
  if (setup.has_input) input_ = Pipe(true);
  ::setenv("PATH", setup.line.search_path().c_str(), 1);
  // The executor's own standard input is /dev/null.
  pid_ = children.start({.arguments = setup.line.arguments(),
                         .environment = setup.line.environment(),
                         .descriptors = {setup.has_input ? input_.theirs.get() : STDIN_FILENO,
                                         output_.theirs.get(), errors_.theirs.get()}});
  input_.theirs.reset();
  // Their ends of the other pipes stay open here until the exit, so that a silent command wakes this process
  // once.
  exit_signal_ = watch_exit(pid_);
}

void RunningCommand::put(Records records) {
  packed_.reserve(packed_bytes_ + records::packed_size(records, format()));
  packed_bytes_ = records::pack(records, format(), packed_.data() + packed_bytes_) - packed_.data();
  if (packed_bytes_ >= default_pipe_bytes) flush_packed();
}

void RunningCommand::put_bytes(std::string_view bytes) {
  flush_packed();
  write_input(bytes);
}

void RunningCommand::finish() {
  flush_packed();
  run_to_end();
}

void RunningCommand::flush_packed() { write_input({packed_.data(), std::exchange(packed_bytes_, 0)}); }

template <class Move>
std::size_t RunningCommand::fill_input(std::size_t bytes, Move move) {
  std::size_t moved_bytes = 0;
  while (moved_bytes < bytes && input_.ours) {
    if (const auto count = move(moved_bytes); count > 0) {
      moved_bytes += count;
      input_.note_moved(count);
    } else if (count < 0 && errno == EPIPE) {
      run_to_end();  // It has read all that it wants.
    } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
      break;
    }
    if (moved_bytes < bytes && input_.ours) serve_while_running();
  }
  return moved_bytes;
}

void RunningCommand::write_input(std::string_view bytes) {
  constexpr std::string_view what = "cannot write to the command";
  while (!bytes.empty() && input_.ours && input_relay_.serves(input_)) {
    const std::size_t count = checked(::write(input_relay_.in.get(), bytes.data(), bytes.size()), what);
    if (splice(input_relay_.out.get(), std::nullopt, count) < count && input_.ours) throw_system_error(what);
    bytes.remove_prefix(count);
  }
  const auto written = fill_input(bytes.size(), [&](std::size_t done) {
    return ::write(input_.ours.get(), bytes.data() + done, bytes.size() - done);
  });
  if (written < bytes.size() && input_.ours) throw_system_error(what);
}

std::size_t RunningCommand::splice(int fd, std::optional<std::uint64_t> offset, std::size_t bytes) {
  flush_packed();
  return fill_input(bytes, [&](std::size_t done) {
    auto from = static_cast<loff_t>(offset.value_or(0) + done);
    return ::splice(fd, offset ? &from : nullptr, input_.ours.get(), nullptr, bytes - done,
                    SPLICE_F_NONBLOCK);
  });
}

void RunningCommand::pass_output_on() {
  if (int waiting = 0; next_pipe_ != nullptr && ::ioctl(output_.ours.get(), FIONREAD, &waiting) == 0) {
    const auto spliced = next_pipe_->splice(output_.ours.get(), std::nullopt, waiting);
    output_.note_moved(spliced);
    if (spliced != 0) return;
  }
  if (const auto bytes = read_from(output_); !bytes.empty()) next_.put_bytes(bytes);
}

void RunningCommand::pause_if_trickling() {
  // Most commands move a page or two at a time. Waking for each would cost more than their work, so a stream
  // gets time to fill its pipe.
  const auto moved_bytes = input_.moved_bytes + output_.moved_bytes;
  const auto lately_bytes = moved_bytes - std::exchange(polled_at_bytes_, moved_bytes);
  if (moved_bytes >= bulk_pipe_bytes && lately_bytes != 0 && lately_bytes < bulk_pipe_bytes / 8)
    std::this_thread::sleep_for(filling_time);
}

bool RunningCommand::serve_pipes(int timeout_ms) {
  pause_if_trickling();
  // poll skips a closed descriptor's -1.
  std::array<pollfd, 4> watched{{{output_.ours.get(), POLLIN},
                                 {errors_.ours.get(), POLLIN},
                                 {exit_signal_.get(), POLLIN},
                                 {input_.ours.get(), POLLOUT}}};
  const auto& [output, errors, exited, input] = watched;
  if (checked(TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), timeout_ms)), "cannot poll") == 0)
    return false;
  if (output.revents != 0) pass_output_on();
  if (errors.revents != 0) {
    if (const auto text = read_from(errors_); !text.empty()) log_.add(text);
  }
  if (exited.revents != 0) {
    rusage usage{};
    checked(::wait4(pid_, &wait_status_, 0, &usage), "cannot learn how the command ended");
    setup_.peak_bytes += peak_.bytes(usage);
    for (Fd* finished : {&exit_signal_, &output_.theirs, &errors_.theirs}) finished->reset();
  }
  return true;
}

std::string_view RunningCommand::read_from(Pipe& pipe) {
  received_.reserve(pipe.moved_bytes < default_pipe_bytes ? default_pipe_bytes : bulk_pipe_bytes);
  const bool relayed =
      output_relay_.serves(pipe) && ::splice(pipe.ours.get(), nullptr, output_relay_.in.get(), nullptr,
                                             received_.size(), SPLICE_F_NONBLOCK) > 0;
  const auto count =
      ::read(relayed ? output_relay_.out.get() : pipe.ours.get(), received_.data(), received_.size());
  if (count < 0 && errno != EAGAIN && errno != EINTR) throw_system_error("cannot read from the command");
  if (count == 0) pipe.ours.reset();
  if (count <= 0) return {};
  pipe.note_moved(count);
  return {received_.data(), static_cast<std::size_t>(count)};
}

void RunningCommand::run_to_end() {
  if (std::exchange(ended_, true)) return;
  input_.ours.reset();
  while (exit_signal_) serve_while_running();

  // As in a shell's pipeline, the output ends when the last process has closed it.
  const bool succeeded = setup_.line.accepts(wait_status_);
  for (int timeout_ms = straggler_notice_ms; succeeded && output_.ours;) {
    if (serve_pipes(timeout_ms)) continue;
    log_.add(
        "shoal: the command has exited; waiting for a process that still has its standard output open; "
        "if its output is not wanted, start it with >/dev/null\n");
    timeout_ms = -1;
  }
  if (errors_.ours) {
    received_.reserve(bulk_pipe_bytes);
    if (const auto text = read_from(errors_); !text.empty()) log_.add(text);
  }
  if (succeeded) return next_.end_bytes();
  // Whoever stops a whole worker may have signalled the command first. Then the watchdog steps in meanwhile.
  if (WIFSIGNALED(wait_status_) ? WTERMSIG(wait_status_) == SIGTERM
                                : WEXITSTATUS(wait_status_) == 128 + SIGTERM)
    std::this_thread::sleep_for(std::chrono::milliseconds(200));

  const auto item = setup_.line.item();
  const auto ending = log_.ending();
  const auto& file = setup_.line.file();
  const auto advice = setup_.line.advice(wait_status_, ending);
  fail(Fault::failed, "{}{} {}{}{}{}{}", setup_.title, item ? " for " + quote(*item) : "",
       describe_exit(wait_status_), file ? " on " + quote(*file) : "", ending, advice.empty() ? "" : "\n  ",
       advice);
}

}  // namespace shoal::executor
