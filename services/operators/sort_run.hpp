#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <string_view>
#include <vector>

#include "operators/order.hpp"
#include "operators/sort_entry.hpp"
#include "records/buffer.hpp"

namespace shoal::operators {

/// Room for a run's entries. Fresh memory is slow, so a stage's tasks pass it on while it is small.
struct SortSpace {
  records::Buffer entries;
  records::Buffer spare;
};

/// As many records as fit the memory, to be sorted together.
class SortRun {
 public:
  SortRun(const Order& order, std::uint64_t memory_bytes, SortSpace& space);

  /// Takes the first records, and returns how many: fewer than all once the run is full. An empty run takes
  /// at least one. Records stay where they are if they have an `owner`, and are otherwise copied.
  std::size_t add(Records records, const std::shared_ptr<const void>& owner);

  [[nodiscard]] std::size_t longest_record_bytes() const { return longest_record_bytes_; }

  /// Sorts the records, gives them to `next`, and lets go of them and of the memory.
  void drain(Sink& next);

 private:
  struct Contents {
    std::size_t count = 0;
    std::uint64_t bytes = 0;
    std::vector<std::shared_ptr<const void>> owners;
    std::vector<records::Buffer> copies;
    std::size_t last_copy_bytes = 0;  ///< How much of the last of `copies` is used.
    std::deque<std::string_view> long_records;
  };

  std::size_t admit(Records records);
  std::string_view copy_of(std::string_view record);

  Order order_;
  std::uint64_t memory_bytes_;
  std::size_t longest_record_bytes_ = 0;
  SortSpace& space_;
  Contents held_;
};

}  // namespace shoal::operators
