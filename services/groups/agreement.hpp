#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <unordered_map>

#include "groups/message.hpp"

namespace shoal::groups {

std::string_view name_of(GroupCall::Kind kind);

/// Such as `all_reduce (sum of float64, 80 bytes)`.
std::string describe(const Signature& call);
/// The same, or such as `a send with tag 4`.
std::string describe_call(const Header& header);

/// Remembers this rank's latest collective calls in each group, to compare them with other ranks'.
class Agreement {
 public:
  /// One group's calls.
  class Ledger {
   public:
    /// Returns the call's number.
    std::uint64_t enter(const Signature& call) {
      recent_[calls_ % recent_.size()] = call;
      return calls_++;
    }
    [[nodiscard]] std::uint64_t calls() const { return calls_; }

   private:
    friend class Agreement;
    std::array<Signature, 64> recent_;
    std::uint64_t calls_ = 0;
  };

  enum class Verdict { same, not_yet_called, forgotten };

  explicit Agreement(Rank rank) : rank_(rank) {}

  /// No group of this rank has had this context or a higher one.
  [[nodiscard]] std::uint32_t unused_context() const { return unused_context_; }
  Ledger& open(std::uint32_t context);
  void close(std::uint32_t context) { ledgers_.erase(context); }

  /// Judges a collective's header from another rank. Throws if this rank made another call in its place.
  Verdict judge(Rank from, const Header& header) const;

  [[noreturn]] void disagree(const Signature& own, Rank from, const Header& header) const;

 private:
  Rank rank_;
  std::uint32_t unused_context_ = 0;
  std::unordered_map<std::uint32_t, Ledger> ledgers_;
};

}  // namespace shoal::groups
