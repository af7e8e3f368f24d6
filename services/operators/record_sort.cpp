#include "operators/record_sort.hpp"

#include <algorithm>
#include <cassert>
#include <utility>
#include <vector>

#include "operators/radix_sort.hpp"
#include "records/writer.hpp"

namespace shoal::operators {
namespace {

/// How many entries ahead a loop asks for records, so that they have arrived when it reaches them.
constexpr std::size_t prefetch_distance = 64;

/// Covers a record of up to three cache lines. In a longer one the hardware takes over. Unless it is
/// inlined early, GCC takes a function that only prefetches for one with no effect, and drops its calls.
[[gnu::always_inline]] inline void prefetch_record(std::string_view record) {
  // Copying and comparing a short record read well past its end.
  const std::size_t reach = std::clamp<std::size_t>(record.size(), 47, 128);
  __builtin_prefetch(record.data());
  __builtin_prefetch(record.data() + reach / 2);
  __builtin_prefetch(record.data() + reach);
}

/// Entries whose records agree in their first `depth` bytes.
struct Tie {
  std::span<SortEntry> entries;
  std::size_t depth = 0;
  bool in_key = false;
  /// If so, the prefixes are of numbers, and otherwise of the bytes at `depth`.
  bool numeric = false;

  [[nodiscard]] std::string_view rest_of(const SortEntry& entry) const {
    std::string_view record = entry.record();
    record.remove_prefix(depth);
    return record;
  }

  void descend(std::size_t bytes) {
    in_key = in_key && records::line_key(rest_of(entries.front()).substr(0, bytes)).size() == bytes;
    depth += bytes;
  }

  /// Calls `visit(entry, rest)` while it returns true.
  template <class Visit>
  void walk(Visit visit) const {
    for (std::size_t i = 0; i < entries.size(); ++i) {
      if (i + prefetch_distance < entries.size()) {
        __builtin_prefetch(rest_of(entries[i + prefetch_distance]).data());
      }
      if (!visit(entries[i], rest_of(entries[i]))) return;
    }
  }

  /// Skips a long shared start in one pass, where prefixes would take a pass for every few bytes. Returns
  /// whether the records are identical.
  bool skip_shared_bytes() {
    std::string_view shared = rest_of(entries.front());
    std::size_t longest = 0;
    walk([&](const SortEntry& /*entry*/, std::string_view rest) {
      shared = shared.substr(0, shared_bytes(shared, rest));
      longest = std::max(longest, rest.size());
      return shared.size() >= prefix_text_bytes;
    });
    if (shared.size() < prefix_text_bytes) return false;
    descend(shared.size());
    return shared.size() == longest;
  }
};

/// Sorts by prefixes and writes the records. Entries that tie get the prefixes of their next bytes only when
/// their turn comes, so that one trip to memory serves both to order a record and to write it.
class SortingWriter {
 public:
  SortingWriter(std::span<SortEntry> entries, SortEntry* spare, const Order& order, Sink& next)
      : all_(entries),
        spare_(spare),
        order_(order),
        flip_(order.reverse ? ~std::uint64_t{0} : 0),
        writer_(next) {}

  void run() {
    radix_sort(all_, spare_);
    waiting_.push_back({.entries = all_, .in_key = !order_.format.fixed(), .numeric = order_.numeric});
    while (!waiting_.empty()) {
      const std::span<SortEntry> entries = write_until_tie(waiting_.back().entries);
      if (!entries.empty()) {
        // Built in place: ties are often many and tiny, and copying one that was just written stalls.
        Tie& tie = waiting_.emplace_back();
        const Tie& outer = waiting_[waiting_.size() - 2];
        tie.entries = entries;
        tie.depth = outer.depth;
        tie.in_key = outer.in_key;
        tie.numeric = outer.numeric;
        if (!settle(tie)) continue;
      }
      waiting_.pop_back();
    }
    writer_.flush();
  }

 private:
  /// Takes the first tie out of `sorted` and returns it, after writing the entries before it.
  std::span<SortEntry> write_until_tie(std::span<SortEntry>& sorted) {
    SortEntry* first = sorted.data();
    SortEntry* const end = first + sorted.size();
    for (; first != end && (first + 1 == end || first[1].prefix != first->prefix); ++first) write(first);
    SortEntry* last = first;
    while (last != end && last->prefix == first->prefix) ++last;
    sorted = {last, end};
    return {first, last};
  }

  /// Writes the tie and returns true, or else sorts it by the prefixes of its next bytes.
  bool settle(Tie& tie) {
    const std::uint64_t prefix = tie.entries.front().prefix ^ flip_;
    if (!tie.numeric && holds_whole_text(prefix)) {
      write(tie.entries);
      return true;
    }
    if (tie.numeric && !holds_whole_number(prefix)) {
      std::ranges::sort(
          tie.entries, [this](auto a, auto b) { return std::is_lt(order_.compare(a, b)); },
          &SortEntry::record);
      write(tie.entries);
      return true;
    }
    if (!std::exchange(tie.numeric, false)) tie.descend(prefix_text_bytes);
    if (tie.skip_shared_bytes()) {
      write_identical(tie.entries);
      return true;
    }
    tie.walk([in_key = tie.in_key, flip = flip_](SortEntry& entry, std::string_view rest) {
      entry.prefix = byte_prefix(rest, in_key) ^ flip;
      return true;
    });
    radix_sort(tie.entries, spare_);
    return false;
  }

  /// Fetches only the first, which stands for them all.
  void write_identical(std::span<const SortEntry> entries) {
    for (std::size_t i = 0; i < entries.size(); ++i) {
      if (i + prefetch_distance >= entries.size()) prefetch_ahead_of(&entries[i]);
      writer_.add(entries.front().record());
    }
  }

  [[gnu::always_inline]] void prefetch_ahead_of(const SortEntry* entry) const {
    const std::size_t ahead = static_cast<std::size_t>(entry - all_.data()) + prefetch_distance;
    if (ahead < all_.size()) prefetch_record(all_[ahead].record());
  }

  void write(const SortEntry* entry) {
    prefetch_ahead_of(entry);
    writer_.add(entry->record());
  }

  void write(std::span<const SortEntry> entries) {
    for (const SortEntry& entry : entries) write(&entry);
  }

  std::span<SortEntry> all_;
  SortEntry* spare_;
  Order order_;
  std::uint64_t flip_;
  records::Writer writer_;
  /// What is sorted by prefixes and not yet written, the earliest last. It stands in for recursion, whose
  /// depth would follow the length of the records.
  std::vector<Tie> waiting_;
};

}  // namespace

void write_sorted(std::span<SortEntry> entries, SortEntry* spare, const Order& order, Sink& next) {
  assert(entries.size() <= max_sort_entries);
  SortingWriter(entries, spare, order, next).run();
}

}  // namespace shoal::operators
