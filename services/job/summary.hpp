#pragma once

#include <string>
#include <vector>

#include "job/plan.hpp"

namespace shoal::job {

/// A physical stage in words, for each way of describing a plan. Users' text in it is quoted.
struct StageSummary {
  struct Source {
    StageIndex stage = 0;
    std::string what;  ///< Such as `its partition`.
  };

  std::string kind;   ///< `chain`, `listing`, `commit` or `discard`.
  std::string width;  ///< Such as `4 tasks`.
  std::vector<Source> sources;
  /// What a task does, in order, such as `run words` and `print`.
  std::vector<std::string> actions;
  /// Whatever is stated, such as `cpu 2` and `retries 3`.
  std::vector<std::string> settings;
};

StageSummary summarize(const Plan& plan, const Stage& stage);

}  // namespace shoal::job
