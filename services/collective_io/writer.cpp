#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/system.hpp"
#include "base/text.hpp"
#include "collective_io/stripes.hpp"
#include "files/view_io.hpp"
#include "records/buffer.hpp"
#include "shoal/collective_view.hpp"

namespace shoal {

using collective_io::Portion;
using collective_io::Round;

struct CollectiveWriter::State {
  State(Group ranks, const std::string& path, const View& view)
      : group(std::move(ranks)),
        layout(view.whole()),
        element_bytes(view.element.bytes),
        what("cannot write " + quote(path)),
        stripes(group, layout, "writes", path),
        file(checked(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666), what)),
        parts(group.size()) {}

  [[nodiscard]] std::uint64_t file_bytes() const {
    struct stat status{};
    checked(::fstat(file.get(), &status), what);
    return static_cast<std::uint64_t>(status.st_size);
  }

  void place(const Round& round, const Portion& portion, const char* packed) const {
    if (portion.size() == 0) return;
    portion.layout->scatter({packed, portion.size()}, portion.visible.begin,
                            stripe.data() + (portion.offset() - round.stretch.begin));
  }

  /// Views may overlap, so enough bytes need not cover the stretch. It uses the stripe to find out.
  bool is_covered(const Round& round) {
    const std::uint64_t bytes = round.stretch.end - round.stretch.begin;
    std::uint64_t given = 0;
    for (const Portion& portion : round.served) given += portion.size();
    if (given < bytes) return false;
    if (marks.size() < bytes) marks.assign(bytes, 1);
    std::memset(stripe.data(), 0, bytes);
    for (const Portion& portion : round.served) place(round, portion, marks.data());
    return std::memchr(stripe.data(), 0, bytes) == nullptr;
  }

  /// Fills the stripe with what must stay between the pieces.
  void load(const Round& round, std::uint64_t old_bytes) {
    const auto [begin, end] = round.stretch;
    const std::uint64_t stored = std::clamp(old_bytes, begin, end) - begin;
    if (stored != 0 && is_covered(round)) return;
    const std::size_t loaded = read_at(file.get(), {stripe.data(), stored}, begin, what);
    std::memset(stripe.data() + loaded, 0, end - begin - loaded);
  }

  /// Puts the ranks' pieces in the stripe, or straight in the file if they are few.
  void take_pieces(const Round& round) const {
    const auto received = group.borrow_exchange(parts);
    for (Rank rank = 0; rank < group.size(); ++rank) {
      const char* packed = received[rank].data();
      if (round.sparse) {
        round.served[rank].for_each_piece([&](auto offset, auto at, auto bytes) {
          write_all_at(file.get(), {packed + at, bytes}, offset, what);
        });
      } else {
        place(round, round.served[rank], packed);
      }
    }
  }

  Group group;
  Layout layout;
  std::uint64_t element_bytes;
  std::string what;
  collective_io::Stripes stripes;  ///< Before the file, which is made only if the ranks agree on it.
  Fd file;
  records::Buffer stripe{collective_io::stripe_bytes};
  std::vector<char> marks;
  std::vector<std::span<const char>> parts;
  std::uint64_t position = 0;
};

CollectiveWriter::CollectiveWriter(const Group& group, const std::string& path, const View& view)
    : state_(std::make_unique<State>(group, path, view)) {}

CollectiveWriter::~CollectiveWriter() = default;

void CollectiveWriter::write_at(std::uint64_t position, std::span<const char> elements) {
  State& state = *state_;
  files::require_room(state.layout, state.element_bytes, position, elements.size(), state.what);
  const std::uint64_t old_bytes = state.file_bytes();
  const std::uint64_t first = position * state.element_bytes;
  state.stripes.for_each_round({first, first + elements.size()}, [&](const Round& round) {
    std::ranges::transform(round.own, state.parts.begin(), [&](files::Range own) {
      return elements.subspan(own.begin - first, own.end - own.begin);
    });
    if (round.sparse) return state.take_pieces(round);
    state.load(round, old_bytes);
    state.take_pieces(round);
    const auto [begin, end] = round.stretch;
    write_all_at(state.file.get(), {state.stripe.data(), end - begin}, begin, state.what);
  });
}

void CollectiveWriter::write(std::span<const char> elements) {
  write_at(state_->position, elements);
  state_->position += elements.size() / state_->element_bytes;
}

void CollectiveWriter::sync() {
  checked(::fsync(state_->file.get()), state_->what);
  state_->group.barrier();
}

}  // namespace shoal
