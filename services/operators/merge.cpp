#include "operators/merge.hpp"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "base/units.hpp"
#include "records/cursor.hpp"

namespace shoal::operators {
namespace {

/// Steps through the records of one run.
class RunCursor {
 public:
  RunCursor(const SpillFile& file, Extent run, std::size_t buffer_bytes)
      : format_(file.format()), reader_(file, run, buffer_bytes) {
    refill();
  }

  [[nodiscard]] bool done() const { return batch_.empty(); }
  [[nodiscard]] std::string_view record() const { return batch_.front(); }

  void advance() {
    batch_ = batch_.subspan(1);
    if (batch_.empty()) refill();
  }

 private:
  void refill() {
    if (cursor_) batch_ = cursor_->next();
    if (batch_.empty()) batch_ = cursor_.emplace(reader_.next_block(), format_).next();
  }

  RecordFormat format_;
  SpillReader reader_;
  std::optional<records::Cursor> cursor_;
  Records batch_;
};

/// A tournament among runs. Each inner node keeps the loser of its match, so that a run's next record plays
/// only the matches on its way to the root.
class Tournament {
 public:
  Tournament(std::vector<std::unique_ptr<RunCursor>> runs, const Order& order)
      : order_(order), runs_(std::move(runs)), losers_(runs_.size()) {}

  void play(Sink& next) {
    records::Writer writer(next);
    for (Player winner = winner_below(1); !runs_[winner.run]->done();) {
      writer.add(runs_[winner.run]->record());
      runs_[winner.run]->advance();
      winner = player_of(winner.run);
      for (std::size_t node = (runs_.size() + winner.run) / 2; node > 0; node /= 2)
        winner = match(node, winner);
    }
    writer.flush();
  }

 private:
  struct Player {
    std::uint64_t prefix = 0;
    std::size_t run = 0;
  };

  [[nodiscard]] Player player_of(std::size_t run) const {
    return {
        runs_[run]->done() ? std::numeric_limits<std::uint64_t>::max() : order_.prefix(runs_[run]->record()),
        run};
  }

  [[nodiscard]] bool beats(Player a, Player b) const {
    if (a.prefix != b.prefix) [[likely]] {
      return a.prefix < b.prefix;
    }
    const RunCursor& left = *runs_[a.run];
    const RunCursor& right = *runs_[b.run];
    return !left.done() && (right.done() || std::is_lt(order_.compare(left.record(), right.record())));
  }

  /// Picks by index, because a branch on the outcome would be mispredicted half of the time.
  Player match(std::size_t node, Player challenger) {
    const std::array players{challenger, losers_[node]};
    const std::size_t winner = beats(players[1], players[0]) ? 1 : 0;
    losers_[node] = players[1 - winner];
    return players[winner];
  }

  Player winner_below(std::size_t node) {
    if (node >= runs_.size()) return player_of(node - runs_.size());
    losers_[node] = winner_below(2 * node);
    return match(node, winner_below(2 * node + 1));
  }

  Order order_;
  std::vector<std::unique_ptr<RunCursor>> runs_;
  std::vector<Player> losers_;
};

}  // namespace

void merge_runs(SpillFile& file, std::deque<Extent> runs, const Order& order, std::uint64_t memory_bytes,
                std::size_t longest_record_bytes, Sink& next) {
  const std::size_t buffer_bytes = std::max<std::size_t>(64 * kib, longest_record_bytes + 1);
  const std::size_t most_runs = std::max<std::uint64_t>(2, memory_bytes / (buffer_bytes + sizeof(RunCursor)));
  const auto merge_first = [&](std::size_t count, Sink& sink) {
    std::vector<std::unique_ptr<RunCursor>> cursors;
    for (; cursors.size() < count; runs.pop_front()) {
      cursors.push_back(std::make_unique<RunCursor>(file, runs.front(), buffer_bytes));
    }
    Tournament(std::move(cursors), order).play(sink);
  };
  while (runs.size() > most_runs) {
    const std::uint64_t start = file.size();
    merge_first(std::min(most_runs, runs.size() - most_runs + 1), file);
    runs.push_back({start, file.size()});
  }
  merge_first(runs.size(), next);
}

}  // namespace shoal::operators
