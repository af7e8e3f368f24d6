#pragma once

#include <span>

#include "groups/team.hpp"

/// Each of these adds this rank's steps to a schedule. Sizes and offsets are in bytes.
namespace shoal::groups {

/// An array cut into one part for each rank.
class Parts {
 public:
  /// With no counts, the parts differ by one element at most.
  Parts(const Region& whole, std::uint64_t element_bytes, Rank ranks, Counts counts = {});

  [[nodiscard]] std::uint64_t offset(Rank rank) const {
    return offsets_.empty() ? (rank * each_ + std::min<std::uint64_t>(rank, longer_)) * element_bytes_
                            : offsets_[rank];
  }
  [[nodiscard]] std::uint64_t bytes(Rank rank) const { return offset(rank + 1) - offset(rank); }
  Region operator[](Rank rank) const { return whole_.part(offset(rank), bytes(rank)); }
  [[nodiscard]] const Region& whole() const { return whole_; }

 private:
  Region whole_;
  std::uint64_t element_bytes_;
  std::uint64_t each_ = 0;
  std::uint64_t longer_ = 0;
  std::vector<std::uint64_t> offsets_;
};

/// Writes a whole call, or throws an `invalid` error if its arguments are wrong.
void plan_call(Schedule& plan, const GroupCall& call, std::uint16_t declaration = 0);
void plan_loan(Schedule& plan, const GroupCall& call);
void plan_exchange(Schedule& plan, std::span<const ReadMemory> parts);

// In moving.cpp.
void broadcast(Schedule& plan, const Region& data, Rank root);
/// From the first of some ranks to the others, along a binomial tree.
void broadcast_within(Schedule& plan, const Region& data, RankRange ranks);
/// The other ranks only send to the root, or receive from it.
void gather_at_root(Schedule& plan, const Region& in, const Parts& out);
void scatter_from_root(Schedule& plan, const Parts& in, const Region& out);
void all_gather(Schedule& plan, const Region& in, const Parts& out);
void all_to_all(Schedule& plan, const Parts& in, const Parts& out);

/// The arrays of a reduction. They may be the same.
struct Reducing {
  const char* in = nullptr;
  char* out = nullptr;
  std::uint64_t bytes = 0;
  std::uint64_t element_bytes = 1;
};

// In reducing_whole.cpp: few steps, in each of which the whole array travels.
void reduce_by_tree(Schedule& plan, const Reducing& arrays, Rank root);
void all_reduce_by_doubling(Schedule& plan, const Reducing& arrays);
void scan_by_doubling(Schedule& plan, const Reducing& arrays, bool inclusive);

// In reducing_sliced.cpp: each rank reduces one slice, so that no byte travels twice the same way.
void reduce_by_slices(Schedule& plan, const Reducing& arrays, Rank root);
void all_reduce_by_slices(Schedule& plan, const Reducing& arrays);
void reduce_scatter(Schedule& plan, const Reducing& arrays, Counts counts);

}  // namespace shoal::groups
