#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/ids.hpp"
#include "files/spec.hpp"
#include "shoal/operator.hpp"

namespace shoal::files {

/// Writes one lease's tasks to private files, for `commit` to publish. The tasks follow one another without
/// a gap, and none follows one that failed.
class Writer final : public Sink {
 public:
  /// `token` is drawn at random for a job's stage, and names the staging folder. `offsets`, if given, say
  /// where each task starts in a plain file, and then where the last ends.
  Writer(const Output& output, RecordFormat format, std::uint64_t token, LeaseId lease,
         std::vector<std::uint64_t> offsets = {});

  /// Destroy it before reporting the lease's last task. The commit must copy a file that may still be open.
  ~Writer() override;

  void begin_task(TaskIndex task);

  /// Hands the task's last bytes to the file system. Returns how many the task added, as stored.
  std::uint64_t end_task();

  void put(Records records) override;
  void put_block(const Block& block) override;
  void put_bytes(std::string_view bytes) override;
  void end_bytes() override {}

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace shoal::files
