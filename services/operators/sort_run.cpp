#include "operators/sort_run.hpp"

#include <algorithm>
#include <span>

#include "base/units.hpp"
#include "operators/radix_sort.hpp"
#include "operators/record_sort.hpp"
#include "records/pack.hpp"

namespace shoal::operators {
namespace {

/// What a record costs beyond its text: its LF, its entry, and the spare entry that sorting takes.
constexpr std::size_t record_overhead_bytes = 1 + 2 * sizeof(SortEntry);

constexpr std::uint64_t most_kept_bytes = 16 * mib;

}  // namespace

SortRun::SortRun(const Order& order, std::uint64_t memory_bytes, SortSpace& space)
    : order_(order),
      memory_bytes_(
          std::clamp<std::uint64_t>(memory_bytes, 64 * kib, max_sort_entries * record_overhead_bytes)),
      space_(space) {}

std::size_t SortRun::add(Records records, const std::shared_ptr<const void>& owner) {
  records = records.first(admit(records));
  if (owner && (held_.owners.empty() || held_.owners.back().owner_before(owner) ||
                owner.owner_before(held_.owners.back()))) {
    held_.owners.push_back(owner);
  }
  space_.entries.reserve((held_.count + records.size()) * sizeof(SortEntry));
  SortEntry* entry = space_.entries.as<SortEntry>() + held_.count;
  order_.for_each_prefix(records, [&, in_place = owner != nullptr](std::size_t i, std::uint64_t prefix) {
    const std::string_view kept = in_place ? records[i] : copy_of(records[i]);
    *entry++ = kept.size() < SortEntry::long_record_bytes
                   ? SortEntry(prefix, kept)
                   : SortEntry(prefix, held_.long_records.emplace_back(kept));
  });
  held_.count += records.size();
  return records.size();
}

void SortRun::drain(Sink& next) {
  if (held_.count == 0) return;
  const std::span entries(space_.entries.as<SortEntry>(), held_.count);
  space_.spare.reserve(entries.size_bytes());
  write_sorted(entries, space_.spare.as<SortEntry>(), order_, next);
  held_ = {};
  if (entries.size_bytes() > std::min(most_kept_bytes, memory_bytes_ / 16)) space_ = {};
}

/// Charges for the first records that fit, and returns how many they are.
std::size_t SortRun::admit(Records records) {
  std::uint64_t bytes = held_.bytes;
  std::size_t longest = longest_record_bytes_;
  std::size_t count = 0;
  for (; count < records.size(); ++count) {
    const std::size_t cost = records[count].size() + record_overhead_bytes;
    if (bytes + cost > memory_bytes_ && bytes != 0) break;
    bytes += cost;
    longest = std::max(longest, records[count].size());
  }
  held_.bytes = bytes;
  longest_record_bytes_ = longest;
  return count;
}

std::string_view SortRun::copy_of(std::string_view record) {
  if (held_.copies.empty() || record.size() > held_.copies.back().size() - held_.last_copy_bytes) {
    // Each buffer is about as large as all before it. What is never touched takes no memory.
    held_.copies.emplace_back(std::max<std::uint64_t>(held_.bytes, 64 * kib));
    held_.last_copy_bytes = 0;
  }
  char* copy = held_.copies.back().data() + held_.last_copy_bytes;
  held_.last_copy_bytes += record.size();
  return {copy, records::copy_padded(record, copy)};
}

}  // namespace shoal::operators
