#pragma once

#include <array>
#include <bit>
#include <memory>
#include <memory_resource>

#include "groups/message.hpp"

namespace shoal::groups {

/// A message that came before its receive. An eager one's bytes follow this struct.
struct alignas(16) Early {
  Header header;
  Transfer* claimant = nullptr;  ///< The receive that was posted while its bytes were still arriving.
  Rank from = 0;
  std::uint64_t order = 0;  ///< Among the rank's early messages.
  Branches<Early> by_tag;
  Branches<Early> by_arrival;

  [[nodiscard]] auto tag_key() const { return std::tuple(header.channel(), header.tag, from, order); }
  [[nodiscard]] auto arrival_key() const { return std::tuple(header.channel(), order); }
  [[nodiscard]] Region payload() { return Region::of(this + 1, payload_bytes(header)); }

  static std::uint64_t payload_bytes(const Header& header) {
    return header.kind == Header::Kind::eager ? header.bytes : 0;
  }
};

/// Memory for early messages. Addresses for all that the senders' credit allows are reserved at the start,
/// and become memory only as they are used.
class EarlyStore {
 public:
  explicit EarlyStore(std::size_t reserve_bytes)
      : reserve_(std::make_unique_for_overwrite<char[]>(reserve_bytes)),  // NOLINT(modernize-avoid-c-arrays)
        unused_(reserve_.get(), reserve_bytes) {}

  Early& take(Rank from, const Header& header) {
    const auto size_class = class_of(header);
    void* memory = free_[size_class];
    if (memory != nullptr) {
      free_[size_class] = free_[size_class]->by_tag.left;
    } else {
      memory = unused_.allocate(std::size_t{1} << size_class, alignof(Early));
    }
    held_bytes_ += bytes_of(header);
    peak_bytes_ = std::max(peak_bytes_, held_bytes_);
    return *new (memory) Early{.header = header, .from = from, .order = ++taken_};
  }

  void give_back(Early& early) {
    held_bytes_ -= bytes_of(early.header);
    early.by_tag.left = std::exchange(free_[class_of(early.header)], &early);
  }

  [[nodiscard]] std::uint64_t peak_bytes() const { return peak_bytes_; }

 private:
  static std::uint64_t bytes_of(const Header& header) { return sizeof(Early) + Early::payload_bytes(header); }
  static std::size_t class_of(const Header& header) { return std::bit_width(bytes_of(header) - 1); }

  std::unique_ptr<char[]> reserve_;  // NOLINT(modernize-avoid-c-arrays)
  std::pmr::monotonic_buffer_resource unused_;
  std::array<Early*, 64> free_{};  ///< Chained through a branch.
  std::uint64_t taken_ = 0;
  std::uint64_t held_bytes_ = 0;
  std::uint64_t peak_bytes_ = 0;
};

}  // namespace shoal::groups
