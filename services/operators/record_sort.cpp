#include "operators/record_sort.hpp"

#include <algorithm>
#include <cassert>
#include <vector>

#include "operators/radix_sort.hpp"
#include "records/buffer.hpp"

namespace shoal::operators {
namespace {

/// Entries whose records agree in their first `depth` bytes.
struct Tie {
  std::span<SortEntry> entries;
  std::size_t depth = 0;
  bool in_key = false;

  [[nodiscard]] std::string_view rest_of(const SortEntry& entry) const {
    std::string_view record = entry.record();
    record.remove_prefix(depth);
    return record;
  }

  [[nodiscard]] Tie deeper_by(std::size_t bytes) const {
    const std::string_view passed = rest_of(entries.front()).substr(0, bytes);
    return {entries, depth + bytes, in_key && passed.find('\t') == std::string_view::npos};
  }

  /// Calls `visit(entry, rest)` while it returns true.
  template <class Visit>
  void walk(Visit visit) const {
    for (std::size_t i = 0; i < entries.size(); ++i) {
      if (i + prefetch_distance < entries.size())
        __builtin_prefetch(rest_of(entries[i + prefetch_distance]).data());
      if (!visit(entries[i], rest_of(entries[i]))) return;
    }
  }
};

/// Sorts by prefixes, then gives the entries that tie the prefixes of their next bytes, and so on.
class TieBreaker {
 public:
  explicit TieBreaker(std::span<SortEntry> entries) : spare_(entries.size_bytes()) {}

  void sort(std::span<SortEntry> entries, const Order& order) {
    const Tie all{.entries = entries, .in_key = !order.format.fixed()};
    if (order.numeric) {
      sort_by_number(all, order);
    } else {
      sort_by_bytes(all);
    }
    while (!waiting_.empty()) {
      const Tie tie = past_shared_bytes(waiting_.back());
      waiting_.pop_back();
      tie.walk([&tie](SortEntry& entry, std::string_view rest) {
        entry.prefix = byte_prefix(rest, tie.in_key);
        return true;
      });
      sort_by_bytes(tie);
    }
  }

 private:
  static constexpr std::size_t few_tied_entries = 8;
  static constexpr std::size_t delayed_ties = 16;

  void sort_by_bytes(const Tie& tie) {
    radix_sort(tie.entries, spare_.as<SortEntry>());
    for_each_tie(tie.entries, 0, [&](std::span<SortEntry> entries) {
      if (holds_whole_text(entries.front().prefix)) return;
      break_tie(Tie{entries, tie.depth, tie.in_key}, prefix_text_bytes);
    });
    sort_small_ties();
  }

  void sort_by_number(const Tie& all, const Order& order) {
    radix_sort(all.entries, spare_.as<SortEntry>());
    for_each_tie(all.entries, 0, [&](std::span<SortEntry> entries) {
      if (holds_whole_number(entries.front().prefix)) {
        break_tie({.entries = entries, .in_key = all.in_key}, 0);
      } else {
        std::ranges::sort(
            entries, [&](auto a, auto b) { return std::is_lt(order.compare(a, b)); }, &SortEntry::record);
      }
    });
    sort_small_ties();
  }

  /// The entries are known to agree in `agreed_bytes` beyond the tie's depth.
  void break_tie(const Tie& tie, std::size_t agreed_bytes) {
    if (tie.entries.size() > few_tied_entries) {
      waiting_.push_back(tie.deeper_by(agreed_bytes));
      return;
    }
    for (const SortEntry& entry : tie.entries) __builtin_prefetch(tie.rest_of(entry).data());
    small_.push_back(tie);
    if (small_.size() == delayed_ties) sort_small_ties();
  }

  void sort_small_ties() {
    for (const Tie& tie : small_) {
      std::ranges::sort(tie.entries, [&tie](const SortEntry& a, const SortEntry& b) {
        return std::is_lt(compare_bytes(tie.rest_of(a), tie.rest_of(b), tie.in_key));
      });
    }
    small_.clear();
  }

  /// Skips a long shared start in one pass, where prefixes would take a pass for every few bytes.
  static Tie past_shared_bytes(const Tie& tie) {
    std::string_view shared = tie.rest_of(tie.entries.front());
    tie.walk([&shared](const SortEntry& /*entry*/, std::string_view rest) {
      shared = shared.substr(0, shared_bytes(shared, rest));
      return shared.size() >= prefix_text_bytes;
    });
    return shared.size() >= prefix_text_bytes ? tie.deeper_by(shared.size()) : tie;
  }

  records::Buffer spare_;
  /// A list in place of recursion, whose depth would follow the length of the records.
  std::vector<Tie> waiting_;
  /// Ties that are sorted by comparison, a little later, when their records have been fetched.
  std::vector<Tie> small_;
};

}  // namespace

void sort_records(std::span<SortEntry> entries, const Order& order) {
  assert(!order.reverse && entries.size() <= max_sort_entries);
  TieBreaker(entries).sort(entries, order);
}

}  // namespace shoal::operators
