#include "shoal/run_ranks.hpp"

#include <algorithm>
#include <cstring>
#include <latch>
#include <mutex>
#include <thread>

#include "base/error.hpp"
#include "base/system.hpp"
#include "groups/join.hpp"

namespace shoal {
namespace {

/// Keeps the first cause among the ranks' errors, or else the first echo.
class FirstCause {
 public:
  void note_current_exception() {
    const std::lock_guard lock(mutex_);
    try {
      throw;
    } catch (const RankLost&) {
      if (!echo_) echo_ = std::current_exception();
    } catch (...) {
      if (!cause_) cause_ = std::current_exception();
    }
  }

  void rethrow() const {
    if (cause_ || echo_) std::rethrow_exception(cause_ ? cause_ : echo_);
  }

 private:
  std::mutex mutex_;
  std::exception_ptr cause_;
  std::exception_ptr echo_;
};

void run_rank(const groups::Invitation& invitation, const std::function<void(Group&)>& body) {
  const auto world = groups::join(invitation);
  try {
    auto handle = world;
    body(handle);
    groups::leave(world);
  } catch (const std::exception& error) {
    groups::abandon(world, error.what());
    throw;
  }
}

}  // namespace

void run_ranks(Rank size, const std::function<void(Group&)>& body, const RankOptions& options) {
  if (size == 0) fail(Fault::invalid, "a gang needs at least one rank");
  const auto places = options.places.empty() ? std::vector<std::uint32_t>(size) : options.places;
  if (places.size() != size) fail(Fault::invalid, "there are {} places for {} ranks", places.size(), size);

  groups::Invitation common{.size = size,
                            .one_place = std::ranges::count(places, places.front()) == size,
                            .encrypt = options.encrypt,
                            .memory_bytes = options.memory_bytes != 0
                                                ? options.memory_bytes
                                                : groups::machine_memory_bytes() / size};
  std::ranges::generate(common.secret, [] { return static_cast<unsigned char>(random_u64()); });

  std::vector<std::string> cards(size);
  std::latch all_given(size);
  FirstCause errors;
  const auto run = [&](Rank rank) {
    auto invitation = common;
    invitation.rank = rank;
    invitation.place = places[rank];
    bool given = false;
    invitation.exchange = [&](const std::string& card) {
      cards[rank] = card;
      given = true;
      all_given.arrive_and_wait();
      return cards;
    };
    try {
      run_rank(invitation, body);
    } catch (...) {
      errors.note_current_exception();
      if (!given) all_given.count_down();
    }
  };
  {
    std::vector<std::jthread> threads;
    threads.reserve(size);
    for (Rank rank = 0; rank < size; ++rank) threads.emplace_back(run, rank);
  }
  errors.rethrow();
}

}  // namespace shoal
