#include "algorithms/look_up.hpp"

#include <optional>

namespace shoal::algorithms {

std::vector<std::int64_t> look_up(const Group& group, const Graph& graph, std::span<const VertexId> ids,
                                  std::span<const std::int64_t> values) {
  struct Question {
    VertexId id;
    std::size_t position;
  };
  // A popular vertex is asked for once, so that its rank is not swamped.
  constexpr std::size_t remembered = 1021;
  std::vector<std::optional<Question>> recent(remembered);
  std::vector<std::vector<VertexId>> questions(group.size());
  std::vector<std::int64_t> found(ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i) {
    auto& question = recent[static_cast<std::uint64_t>(ids[i]) % remembered];
    if (!question || question->id != ids[i]) {
      auto& asked = questions[graph.owner(ids[i])];
      question = {ids[i], asked.size()};
      asked.push_back(ids[i]);
    }
    found[i] = static_cast<std::int64_t>(question->position);
  }

  std::vector<std::vector<std::int64_t>> answers(group.size());
  {
    const auto received = group.borrow_exchange(questions);
    for (Rank rank = 0; rank < group.size(); ++rank) {
      answers[rank].reserve(received[rank].size());
      for (const VertexId id : received[rank]) answers[rank].push_back(values[graph.find(id).value()]);
    }
  }
  const auto received = group.borrow_exchange(answers);
  std::vector<std::span<const std::int64_t>> parts(group.size());
  for (Rank rank = 0; rank < group.size(); ++rank) parts[rank] = received[rank];
  for (std::size_t i = 0; i < ids.size(); ++i) {
    found[i] = parts[graph.owner(ids[i])][static_cast<std::size_t>(found[i])];
  }
  return found;
}

}  // namespace shoal::algorithms
