#include <algorithm>
#include <numeric>

#include "collective_io/stripes.hpp"
#include "records/buffer.hpp"
#include "shoal/collective_view.hpp"

namespace shoal {

using collective_io::Portion;
using collective_io::Round;

struct CollectiveReader::State {
  State(Group ranks, const std::string& path, const View& view)
      : group(std::move(ranks)),
        file(path, View{}),
        size(ViewReader(path, view).size()),
        element_bytes(view.element.bytes),
        stripes(group, view.whole(), "reads", path),
        parts(group.size()) {}

  /// Fills `parts` with what each rank wants of this one's stripe.
  void serve(const Round& round) {
    const auto [begin, end] = round.stretch;
    if (!round.sparse) file.read_at(begin, {stripe.data(), end - begin});
    packed.reserve(std::transform_reduce(round.served.begin(), round.served.end(), std::uint64_t{0},
                                         std::plus(), std::mem_fn(&Portion::size)));
    char* to = packed.data();
    for (Rank rank = 0; rank < group.size(); ++rank) {
      const Portion& portion = round.served[rank];
      const std::span part(to, portion.size());
      if (round.sparse) {
        portion.for_each_piece(
            [&](auto offset, auto at, auto bytes) { file.read_at(offset, part.subspan(at, bytes)); });
      } else if (!part.empty()) {
        portion.layout->gather(stripe.data() + (portion.offset() - begin), portion.visible.begin, part);
      }
      parts[rank] = part;
      to += part.size();
    }
  }

  Group group;
  ViewReader file;
  std::uint64_t size;
  std::uint64_t element_bytes;
  collective_io::Stripes stripes;
  records::Buffer stripe{collective_io::stripe_bytes};
  records::Buffer packed;
  std::vector<std::span<const char>> parts;
  std::uint64_t position = 0;
};

CollectiveReader::CollectiveReader(const Group& group, const std::string& path, const View& view)
    : state_(std::make_unique<State>(group, path, view)) {}

CollectiveReader::~CollectiveReader() = default;

std::uint64_t CollectiveReader::size() const { return state_->size; }

std::size_t CollectiveReader::read_at(std::uint64_t position, std::span<char> into) {
  State& state = *state_;
  position = std::min(position, state.size);
  const auto count = std::min<std::uint64_t>(into.size() / state.element_bytes, state.size - position);
  const std::uint64_t first = position * state.element_bytes;
  state.stripes.for_each_round({first, first + count * state.element_bytes}, [&](const Round& round) {
    state.serve(round);
    const auto received = state.group.borrow_exchange(state.parts);
    for (Rank rank = 0; rank < state.group.size(); ++rank) {
      // GCC 12's ranges::copy would go byte by byte.
      std::copy_n(received[rank].data(), received[rank].size(),
                  into.data() + (round.own[rank].begin - first));
    }
  });
  return count;
}

std::size_t CollectiveReader::read(std::span<char> into) {
  const auto count = read_at(state_->position, into);
  state_->position += count;
  return count;
}

}  // namespace shoal
