#include "sql/query_source.hpp"

#include <malloc.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/units.hpp"
#include "executor/executor.hpp"
#include "job/query_codec.hpp"
#include "resources/named.hpp"
#include "sql/planner.hpp"
#include "sql/results.hpp"
#include "sql/steps.hpp"

namespace shoal::sql {
namespace {

/// DuckDB cannot do much with less.
constexpr std::uint64_t least_memory_bytes = 48 * mib;

class StepSource final : public executor::QuerySource, tables::Surroundings {
 public:
  StepSource(msg::Stage::Reader stage, executor::WorkerLink& link, std::shared_ptr<void>& warm)
      : stage_(stage), link_(link), warm_(warm), step_(job::decode(stage.getWork().getChain().getQuery())) {
    const auto refinement = view(stage.getRefinement());
    if (!step_.plans()) plan_ = decode_plan(refinement.substr(files::rows_part(refinement).size()));
    if (!warm_ && executor::plans_for_several(stage))
      warm_ = std::make_shared<Engine>(tables::Database::Limits{1, least_memory_bytes});
  }

  void begin_lease(const Lease& lease, msg::Slot::Reader slot) override {
    memory_bytes_ = std::max(slot.getMemoryBytes(), least_memory_bytes);
    // Left to itself, DuckDB would make the folder open to all.
    spill_folder_ =
        path_of(executor::scratch_folder_fd) + '/' + executor::spill_folder_name(stage_, lease.id);
    checked(::mkdir(spill_folder_.c_str(), S_IRWXU), "cannot make a folder to spill into");
    // What DuckDB does not count comes on top of its limit.
    const tables::Database::Limits limits{threads(), memory_bytes_ / 5 * 4, spill_folder_};
    if (warm_ && !engine().database.set_limits(limits)) warm_.reset();
    if (!warm_) warm_ = std::make_shared<Engine>(limits);
    // DuckDB frees and takes large blocks all the time, and fresh pages are slow.
    ::mallopt(M_MMAP_THRESHOLD, 32 * mib);
    ::mallopt(M_TRIM_THRESHOLD, static_cast<int>(std::min(memory_bytes_ / 8, 256 * mib)));
  }

  void feed(TaskIndex index, Sink& sink, Partitions* partitions, executor::TaskResult& result) override {
    const Task task{engine(), step_.query, *this, memory_bytes_};
    if (!step_.plans()) {
      run_step(task, plan_, step_.number, index, sink, partitions);
    } else {
      const auto plan = plan_query(task, {stage_.getClusterCores(), stage_.getLargestWorkerCores()},
                                   decode_lessons(view(stage_.getRefinement())));
      sink.put_bytes(files::encode_rows(rows_of_result(plan.fragments.back().columns, step_.query.result)));
      sink.put_bytes(encode(plan));
      result.steps = step_sizes(plan, step_.query);
      result.refinement = files::Listing{};
      for (const auto& table : plan.tables) result.refinement->total_bytes += table.bytes;
    }
    result.block_bytes_read = std::exchange(bytes_read_, 0);
  }

  void end_lease() override {
    std::error_code ignored;
    std::filesystem::remove_all(spill_folder_, ignored);
  }

 private:
  [[nodiscard]] Engine& engine() const { return *static_cast<Engine*>(warm_.get()); }

  [[nodiscard]] std::uint32_t threads() const {
    for (const auto resource : stage_.getResources()) {
      if (resource.getName() == "cpu") return std::max<Amount>(resource.getAmount() / whole_unit, 1);
    }
    return 1;
  }

  void read(std::uint32_t input, std::uint32_t partition, tables::Share share, const Take& take) override {
    const executor::BlockSelection selection{input, partition,
                                             share_of(producers(input), share.index, share.count)};
    if (selection.producers.empty() || bytes(input) == 0) return;
    link_.read(selection, [&](const blocks::OpenBlock& block, const std::shared_ptr<const void>& owner) {
      bytes_read_ += block.payload.size();
      return take(block.name.task, {block.payload, owner});
    });
  }

  std::uint32_t producers(std::uint32_t input) override { return stage_.getSources()[input].getTasks(); }

  std::uint64_t bytes(std::uint32_t input) override {
    std::uint64_t total = 0;
    for (const auto output : stage_.getSources()[input].getOutputs()) total += output.getBytes();
    return total;
  }

  Fd open_scratch() override { return open_unnamed_file(executor::scratch_folder_fd); }

  msg::Stage::Reader stage_;
  executor::WorkerLink& link_;
  std::shared_ptr<void>& warm_;
  job::QueryStep step_;
  QueryPlan plan_;
  std::uint64_t memory_bytes_ = 0;
  std::string spill_folder_;
  std::uint64_t bytes_read_ = 0;
};

}  // namespace

std::unique_ptr<executor::QuerySource> make_query_source(msg::Stage::Reader stage, executor::WorkerLink& link,
                                                         std::shared_ptr<void>& warm) {
  return std::make_unique<StepSource>(stage, link, warm);
}

}  // namespace shoal::sql
