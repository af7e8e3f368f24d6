#pragma once

#include <doctest/doctest.h>

#include <memory>

#include "cluster/process.hpp"
#include "cluster/text.hpp"
#include "support/errors.hpp"
#include "support/scratch.hpp"

namespace shoal::test {

/// Where a test types its commands: an empty working folder. Jobs run embedded, on two cores. At the end,
/// whatever the test has started is killed.
class Site {
 public:
  Site();
  virtual ~Site();
  Site(const Site&) = delete;
  Site& operator=(const Site&) = delete;

  /// Any command.
  Outcome shoal(const Words& arguments, Setup setup = {}) const {
    return start(arguments, std::move(setup))->wait();
  }
  [[nodiscard]] std::unique_ptr<Process> start(const Words& arguments, Setup setup = {}) const;
  /// The standard output of a command that must succeed.
  std::string output_of(const Words& arguments, Setup setup = {}) const;

  /// Writes a job file outside the working folder, and returns its path.
  std::string job_file(std::string_view job);

  /// `shoal run` on the text of a job.
  [[nodiscard]] std::unique_ptr<Process> start_run(std::string_view job, const Words& flags = {},
                                                   Setup setup = {});
  Outcome try_run(std::string_view job, const Words& flags = {}) { return start_run(job, flags)->wait(); }
  /// Returns what the job prints. It must succeed.
  std::string run(std::string_view job, const Words& flags = {});

  [[nodiscard]] bool embedded() const { return access_.empty(); }

  /// A path outside the working folder.
  [[nodiscard]] std::string aside(std::string_view name) const { return scratch_.path() / name; }

 protected:
  void use_access(std::string path) { access_ = std::move(path); }

 private:
  Scratch scratch_;
  std::string access_;
  int job_files_ = 0;
};

/// Makes the test case run twice: embedded, and on a cluster of two workers with one core each.
std::unique_ptr<Site> either_site();

/// The text of one `[[stage]]`, with each of `keys` on a line.
std::string stage(std::string_view name, const Words& keys);

/// The key `command`, for a shell line.
std::string shell(std::string_view line);

/// A shell line that waits until the file exists.
std::string await_file(std::string_view path);

/// A shell line that writes its process id to `<prefix>.<task>`, and then runs until it is stopped.
std::string hold(std::string_view prefix);

/// The files `<prefix>.*`, by which tasks show that they have started.
Words marks(std::string_view prefix);
void await_marks(std::string_view prefix, std::size_t count);

/// How many of the tasks that `hold` with this prefix still run.
std::size_t live_holders(std::string_view prefix);

/// The processes that this test has started and that still run, orphans among them.
std::size_t live_processes();

}  // namespace shoal::test
