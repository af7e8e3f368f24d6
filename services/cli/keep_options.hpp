#pragma once

#include "cli/job_options.hpp"

namespace shoal::cli {

/// As `msg::Keeping`.
struct Keeping {
  std::string name;
  std::uint64_t definition = 0;
  bool resume = false;
};

/// `--keep-going` and `--resume`.
class KeepOptions {
 public:
  explicit KeepOptions(Arguments& arguments);

  [[nodiscard]] bool resumes() const { return resume_; }

  /// If either is given, makes sure that the plan ends in the stage that removes what was kept.
  std::optional<Keeping> apply(const JobOptions& job, job::Plan& plan) const;

 private:
  bool keep_going_ = false;
  bool resume_ = false;
};

}  // namespace shoal::cli
