#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "groups/message.hpp"

namespace shoal::groups {

struct Team;

/// One rank's part in one call, as a list of steps. An algorithm writes it, and it can then run any number of
/// times with no allocation. Between two ranks, a call's sends and receives pair up in the order of their
/// steps.
class Schedule : public Alarm {
 public:
  using TransferId = std::uint32_t;
  static constexpr TransferId no_transfer = std::numeric_limits<TransferId>::max();

  /// Bytes at an address, or wherever a borrow finds them.
  struct Operand {
    const char* address = nullptr;
    TransferId borrow = no_transfer;
  };

  explicit Schedule(Team& team) : team_(team) {}
  /// One that may outlive every `Group`.
  explicit Schedule(std::shared_ptr<Team> team) : owner_(std::move(team)), team_(*owner_) {}
  Schedule(const Schedule&) = delete;
  Schedule& operator=(const Schedule&) = delete;

  [[nodiscard]] Team& team() const { return team_; }
  [[nodiscard]] const Signature& signature() const { return signature_; }

  [[nodiscard]] TransferId transfers() const { return static_cast<TransferId>(transfers_.size()); }

  // Writing it.
  void begin(const Signature& signature, Tag tag, const Reduction* reduction, std::uint64_t element_bytes);
  /// Memory from the pool. A second call may take the first's away.
  char* scratch(std::uint64_t bytes);
  TransferId send(Rank to, const Region& data) { return add_transfer(Transfer::Role::send, to, data); }
  /// Sends `data` to a rank that will `answer` it. Returns true if the answer comes over `data`, by the end
  /// of this send; otherwise it must be received.
  bool send_for_result(Rank to, const Region& data);
  /// Writes a result over what is borrowed, if its sender asked for that, and otherwise sends it. Answers
  /// follow right after the `combine` that makes the result.
  void answer(Operand borrowed, const Region& result);
  TransferId receive(Rank from, const Region& into) {
    return add_transfer(Transfer::Role::receive, from, into);
  }
  Operand borrow(Rank from, const Region& fallback) {
    return {nullptr, add_transfer(Transfer::Role::borrow, from, fallback)};
  }
  Operand borrow_any(Rank from) { return {nullptr, add_transfer(Transfer::Role::borrow_any, from, {})}; }
  void await(TransferId transfer) { steps_.push_back({.kind = Step::Kind::await, .transfer = transfer}); }
  /// Every schedule ends with this.
  void await_all() { steps_.push_back({.kind = Step::Kind::await_all}); }
  /// These two wait for operands that are borrowed, and then release those that need no answer.
  void combine(Operand left, Operand right, char* out, std::uint64_t bytes);
  void copy(Operand from, const Region& to);
  /// Adds a part for the user to read. `bytes` counts only for an address.
  void show(Operand part, std::uint64_t bytes = 0) { parts_.push_back({part, bytes}); }
  /// Stops once all parts are there and no other rank needs anything more of this one. `resume` releases
  /// them.
  void pause();
  /// Makes it independent of the `Layout` object that the call was given.
  void keep_layout();
  /// Lets small sends from the pool end before their receives, as those from ordinary memory do.
  void prefer_copies();

  // Running it.
  void start();
  void resume();
  void wait();
  bool test();
  [[nodiscard]] bool idle() const { return state_ == State::idle; }
  [[nodiscard]] bool running() const { return state_ == State::running; }
  [[nodiscard]] bool paused() const { return state_ == State::paused; }
  /// Whether it can end only if other ranks go on.
  [[nodiscard]] bool needs_others() const;
  [[nodiscard]] Receipt receipt() const;
  [[nodiscard]] std::size_t parts() const { return parts_.size(); }
  [[nodiscard]] std::span<const char> part(std::size_t index) const;

  // For the engine.
  /// Takes the steps that can be taken, and returns whether there were any.
  bool advance();
  [[nodiscard]] bool is_call(const Header& header) const;
  [[nodiscard]] std::span<const Transfer> posted() const { return {transfers_.data(), posted_}; }
  [[nodiscard]] std::uint64_t seniority() const { return adoption; }
  std::uint64_t adoption = 0;
  Branches<Schedule> branches;

 private:
  enum class State : std::uint8_t { idle, running, paused };
  struct Step {
    enum class Kind : std::uint8_t { post, answer, await, await_all, release, combine, copy, pause };

    Kind kind = Kind::post;
    bool uncached = false;
    TransferId transfer = no_transfer;
    Operand left;
    Operand right;
    char* out = nullptr;
    std::uint64_t bytes = 0;
  };
  struct Part {
    Operand operand;
    std::uint64_t bytes;
  };

  TransferId add_transfer(Transfer::Role role, Rank peer, const Region& region);
  void run();
  void post(Transfer& transfer);
  bool take(const Step& step);
  [[nodiscard]] bool has(Operand operand) const {
    return operand.borrow == no_transfer || transfers_[operand.borrow].ready();
  }
  [[nodiscard]] const char* address_of(Operand operand) const {
    return operand.borrow == no_transfer ? operand.address : transfers_[operand.borrow].view;
  }
  void combine_now(const Step& step);
  void answer_now(Transfer& borrow, Transfer& send);
  void release(TransferId id);
  void require_a_sender() const;

  std::shared_ptr<Team> owner_;
  Team& team_;
  Signature signature_;
  Tag tag_ = 0;
  Reduction::Combine combine_;
  std::uint64_t element_bytes_ = 1;
  std::optional<Layout> layout_;
  std::vector<Step> steps_;
  std::vector<Transfer> transfers_;
  std::vector<Part> parts_;
  std::shared_ptr<char> scratch_;
  std::uint64_t scratch_bytes_ = 0;

  State state_ = State::idle;
  std::size_t step_ = 0;
  TransferId posted_ = 0;   ///< How many transfers have been posted.
  TransferId settled_ = 0;  ///< How many of the first are known to be ready.
};

}  // namespace shoal::groups
