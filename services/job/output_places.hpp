#pragma once

#include <filesystem>
#include <map>
#include <vector>

#include "job/job.hpp"

namespace shoal::job {

/// Finds the outputs of a job that a pattern would read. The job must outlive it, and its outputs lie apart.
class OutputPlaces {
 public:
  struct Writer {
    JobStageIndex stage = 0;
    const JobOutput* output = nullptr;
    bool is_named = false;  ///< The pattern names just this output.
  };

  explicit OutputPlaces(const Job& job);

  /// In the order of their paths.
  [[nodiscard]] std::vector<Writer> reached_by(const std::string& pattern) const;

 private:
  std::map<std::filesystem::path, Writer> writers_;
};

}  // namespace shoal::job
