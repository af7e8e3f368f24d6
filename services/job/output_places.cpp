#include "job/output_places.hpp"

#include "files/reach.hpp"

namespace shoal::job {

OutputPlaces::OutputPlaces(const Job& job) {
  for (JobStageIndex index = 0; index < job.stages.size(); ++index) {
    if (const auto& output = job.stages[index].output)
      writers_.emplace(files::place_of(output->target.path), Writer{index, &*output});
  }
}

std::vector<OutputPlaces::Writer> OutputPlaces::reached_by(const std::string& pattern) const {
  std::vector<Writer> reached;
  if (writers_.empty()) return reached;
  const files::Reach reach(pattern);
  // Outputs do not nest, so only the one before the root can hold it. Those within it come straight after.
  auto next = writers_.lower_bound(reach.root());
  if (next != writers_.begin()) --next;
  for (; next != writers_.end(); ++next) {
    const auto& [place, writer] = *next;
    if (place > reach.root() && !files::lies_within(place, reach.root())) break;
    if (reach.takes_in(writer.output->target, place))
      reached.push_back({writer.stage, writer.output, reach.is_exactly(place)});
  }
  return reached;
}

}  // namespace shoal::job
