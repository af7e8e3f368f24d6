#pragma once

#include <deque>
#include <map>
#include <set>
#include <vector>

#include "blocks/block_store.hpp"

namespace shoal::blocks {

struct HeldOutput {
  OutputName name;
  WorkerId holder{};
};

/// Puts one task's input in the order of its producers, while fetching ahead from all their workers at once.
class InputReader {
 public:
  struct Fetch {
    WorkerId holder{};
    FetchRequest request;
  };

  /// `selection` has the stage, the partition and the tasks; `outputs` are in task order.
  InputReader(FetchRequest selection, std::vector<HeldOutput> outputs);

  /// The requests to send now. Each holder has at most one open.
  std::vector<Fetch> next_fetches();
  void on_fetched(WorkerId holder, Gathered answer);

  /// The blocks that come next and have arrived.
  std::vector<Piece> take_ready();
  [[nodiscard]] bool finished() const { return next_output_ == outputs_.size(); }

 private:
  struct Arrived {
    std::size_t output;
    Piece blocks;
  };
  struct Source {
    std::deque<std::size_t> unfinished;  ///< Positions in `outputs_`.
    std::uint32_t skip_blocks = 0;
    std::deque<Arrived> arrived;
  };

  void offer_if_empty(const Source& source);

  FetchRequest selection_;
  std::vector<HeldOutput> outputs_;
  std::map<WorkerId, Source> sources_;
  /// The next outputs of the sources that have more to give, and have nothing asked for or waiting.
  std::set<std::size_t> askable_;
  std::size_t next_output_ = 0;
  /// Arrived or asked for.
  std::size_t ahead_bytes_ = 0;
};

}  // namespace shoal::blocks
