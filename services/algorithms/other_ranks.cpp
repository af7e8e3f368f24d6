#include "algorithms/other_ranks.hpp"

#include <algorithm>

#include "shoal/large_vector.hpp"

namespace shoal::algorithms {

std::vector<std::int64_t> look_up(const Group& group, std::span<const Address> addresses,
                                  std::span<const std::int64_t> values) {
  struct Question {
    Address address = -1;
    std::size_t position = 0;
  };
  // A popular vertex is asked for once, so that its rank is not swamped.
  constexpr std::size_t remembered = 1021;
  std::vector<Question> recent(remembered);
  std::vector<std::vector<Vertex>> questions(group.size());
  auto found = large_vector<std::int64_t>(addresses.size());
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    Question& question = recent[static_cast<std::uint64_t>(addresses[i]) % remembered];
    if (question.address != addresses[i]) {
      auto& asked = questions[rank_at(addresses[i])];
      question = {addresses[i], asked.size()};
      asked.push_back(vertex_at(addresses[i]));
    }
    found[i] = static_cast<std::int64_t>(question.position);
  }

  std::vector<std::vector<std::int64_t>> answers(group.size());
  {
    const auto received = group.borrow_exchange(questions);
    for (Rank rank = 0; rank < group.size(); ++rank) {
      answers[rank] = large_vector<std::int64_t>(received[rank].size());
      std::ranges::transform(received[rank], answers[rank].begin(),
                             [&](Vertex vertex) { return values[vertex]; });
    }
  }
  const auto received = group.borrow_exchange(answers);
  std::vector<std::span<const std::int64_t>> parts(group.size());
  for (Rank rank = 0; rank < group.size(); ++rank) parts[rank] = received[rank];
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    found[i] = parts[rank_at(addresses[i])][static_cast<std::size_t>(found[i])];
  }
  return found;
}

void refresh_others(const Group& group, const Graph& graph, std::span<std::int64_t> values) {
  std::vector<std::uint64_t> sent(group.size());
  std::vector<std::uint64_t> received(group.size());
  std::size_t total = 0;
  for (Rank rank = 0; rank < group.size(); ++rank) {
    total += sent[rank] = graph.known_to(rank).size();
    received[rank] = graph.known_of(rank);
  }
  auto own = large_vector<std::int64_t>(total);
  auto next = own.begin();
  for (Rank rank = 0; rank < group.size(); ++rank) {
    for (const Vertex vertex : graph.known_to(rank)) *next++ = values[vertex];
  }
  group.all_to_all(own, values.subspan(graph.size()), sent, received);
}

}  // namespace shoal::algorithms
