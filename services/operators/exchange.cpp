// The exchanges that need to know nothing of the data beforehand: hash and rebalance.

#include "operators/hash.hpp"
#include "operators/partitioner.hpp"
#include "operators/steps.hpp"
#include "records/lanes.hpp"
#include "shoal/options.hpp"

namespace shoal::operators {

Operator prepare_hash_exchange(const Options& options) {
  return [whole = flag_option(options, "whole_records")](const TaskContext& context, Sink& /*next*/) {
    return make_partitioner(context, [whole, format = context.input, count = partitions_of(context).count()](
                                         Records batch, Targets& targets) {
      std::ranges::transform(batch, targets.begin(), [&](std::string_view record) {
        return scale_hash(hash_of(whole ? record : records::key_of(record, format)), count);
      });
    });
  };
}

Operator prepare_rebalance_exchange(const Options& /*options*/) {
  return [](const TaskContext& context, Sink& /*next*/) {
    const std::uint32_t count = partitions_of(context).count();
    // Producers start their rounds far apart, so that a few records from each still spread evenly.
    const auto first = static_cast<std::uint32_t>(std::uint64_t{context.task} * count / context.tasks);
    return make_partitioner(context, [count, turn = first](Records batch, Targets& targets) mutable {
      for (std::size_t i = 0; i < batch.size(); ++i) {
        targets[i] = std::exchange(turn, turn + 1 == count ? 0 : turn + 1);
      }
    });
  };
}

}  // namespace shoal::operators
