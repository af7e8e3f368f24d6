#pragma once

#include "cli/arguments.hpp"
#include "job/plan.hpp"
#include "job/preflight.hpp"

namespace shoal::cli {

/// The job file, `--set` and `--overwrite`.
class JobOptions {
 public:
  explicit JobOptions(Arguments& arguments);

  /// Reads and plans the job, and checks that its inputs exist and that no output is in the way. Queries are
  /// checked too, and get their explanation if it `explains`.
  [[nodiscard]] job::Plan plan(job::TaskAccount account = job::TaskAccount::unknown,
                               bool explains = false) const;
  /// The same, but for the queries.
  [[nodiscard]] job::Plan plan_unchecked(job::TaskAccount account) const;

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const std::vector<std::string>& settings() const { return settings_; }
  /// For a job that may have published some outputs itself. Its commits still refuse any others.
  void expect_own_outputs() { own_outputs_ = true; }

 private:
  std::string path_;
  std::vector<std::string> settings_;
  bool overwrite_ = false;
  bool own_outputs_ = false;
};

}  // namespace shoal::cli
