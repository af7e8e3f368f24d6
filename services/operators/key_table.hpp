#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <utility>

#include "operators/hash.hpp"
#include "operators/numeral.hpp"
#include "records/buffer.hpp"
#include "records/cursor.hpp"
#include "records/lanes.hpp"

namespace shoal::operators {

/// A key in two words. A short key is its own bytes, zeros, and in the last byte its size plus one. A long
/// key is its hash, then where its text lies, with `long_mark` in the last byte. All zeros is no key.
struct PackedKey {
  static constexpr std::size_t max_short_bytes = 15;
  static constexpr std::uint64_t long_mark = std::uint64_t{0xFF} << 56;

  std::uint64_t low = 0;
  std::uint64_t high = 0;

  /// `key` is padded. A long key's place is left at 0, which no stored key has.
  static PackedKey of(std::string_view key, std::uint64_t seed) {
    if (key.size() > max_short_bytes) [[unlikely]] {
      return {hash_of(key, seed), long_mark};
    }
    // For each size, a mask of that many bytes.
    static constexpr auto masks = [] {
      std::array<std::array<std::uint64_t, 2>, max_short_bytes + 1> result{};
      for (std::size_t size = 0; size < result.size(); ++size) {
        result[size] = std::bit_cast<std::array<std::uint64_t, 2>>((Uint128{1} << 8 * size) - 1);
      }
      return result;
    }();
    const auto& [low_mask, high_mask] = masks[key.size()];
    return {records::load<std::uint64_t>(key.data()) & low_mask,
            (records::load<std::uint64_t>(key.data() + 8) & high_mask) | (key.size() + 1) << 56};
  }

  [[nodiscard]] bool empty() const { return high == 0; }
  [[nodiscard]] bool is_long() const { return high >= long_mark; }
  [[nodiscard]] std::size_t place() const { return high - long_mark; }
  bool operator==(const PackedKey&) const = default;
};

/// A flat hash table from keys to values that start as zeroed bytes. It works a batch at a time: it finds and
/// prefetches every record's slot before it touches the first, so that the cache misses overlap.
template <class Value>
class KeyTable {
 public:
  /// Tables that feed one another need different seeds: keys that arrive in slot order would pile up.
  KeyTable(std::uint64_t memory_bytes, std::uint64_t seed)
      : memory_bytes_(std::max<std::uint64_t>(memory_bytes, 2 * first_capacity * sizeof(Slot))),
        seed_(hash_of({}, seed)) {}

  [[nodiscard]] std::size_t size() const { return size_; }

  /// Whether `add` may be called. If not, the table must grow or be cleared. One key always has room,
  /// however long, so that dividing the keys comes to an end.
  [[nodiscard]] bool has_room() const {
    return size_ + records::batch_records <= capacity_ / 2 && !over_budget();
  }

  /// False if that would exceed the memory.
  bool grow() {
    const auto fits = [&](std::size_t slots) { return bytes() + slots * sizeof(Slot) <= memory_bytes_; };
    std::size_t capacity = std::max(first_capacity, 2 * capacity_);
    if (!fits(capacity)) return false;
    if (capacity_ != 0 && capacity < slow_growth_capacity && fits(2 * capacity)) capacity *= 2;
    move_to(capacity);
    return true;
  }

  /// Calls `update(value, record)` with the value of `key_of(record)`, for the first records. Returns for how
  /// many: at most a batch, and fewer if long keys use up the memory.
  template <class KeyOf, class Update>
  std::size_t add(Records records, KeyOf key_of, Update update) {
    const std::size_t count = std::min(records.size(), records::batch_records);
    const Layout layout = this->layout();
    for (std::size_t i = 0; i < count; ++i) {
      const PackedKey key = PackedKey::of(key_of(records[i]), layout.seed);
      Slot* home = layout.home_of(key);
      __builtin_prefetch(home);
      __builtin_prefetch(&home[1].key.high);  // A slot may straddle two cache lines, or hold another key.
      probes_[i] = {key, home};
    }
    for (std::size_t i = 0; i < count; ++i) {
      auto [key, slot] = probes_[i];
      if (slot->key != key) [[unlikely]] {
        if (key.is_long()) {
          update(find_long(key, slot, key_of(records[i]))->value, records[i]);
          if (over_budget()) return i + 1;
          continue;
        }
        slot = find_short(key, slot);
      }
      update(slot->value, records[i]);
    }
    return count;
  }

  /// Calls `visit(key, value)` for each key, which is padded.
  template <class Visit>
  void for_each(Visit visit) const {
    for_each_slot(slots_, capacity_, [&](const Slot& slot) { visit(text_of(slot.key), slot.value); });
  }

  /// Keeps the slots' memory.
  void clear() {
    std::memset(slots_.data(), 0, slots_.size());
    long_keys_ = {};
    long_key_bytes_ = 0;
    size_ = 0;
  }

 private:
  static constexpr std::size_t first_capacity = 4 * records::batch_records;
  /// Up to here the table grows fourfold, since moving keys costs more than empty slots.
  static constexpr std::size_t slow_growth_capacity = std::size_t{1} << 20;

  struct Slot {
    PackedKey key;
    [[no_unique_address]] Value value;
  };

  struct Probe {
    PackedKey key;
    Slot* home = nullptr;
  };

  /// Copied out of the table, so that a loop's stores do not force it to be loaded again.
  struct Layout {
    Slot* slots;
    int shift;
    std::uint64_t seed;

    [[nodiscard]] Slot* home_of(PackedKey key) const {
      const Uint128 product = Uint128{key.low ^ seed} * (key.high ^ 0x9E37'79B9'7F4A'7C15);
      const auto folded = static_cast<std::uint64_t>(product ^ product >> 64);
      return slots + (folded * 0xD6E8'FEB8'6659'FD93 >> shift);
    }
  };

  [[nodiscard]] Layout layout() const { return {slots_.as<Slot>(), std::countl_zero(capacity_) + 1, seed_}; }
  [[nodiscard]] std::size_t bytes() const { return slots_.size() + long_key_bytes_; }
  [[nodiscard]] bool over_budget() const { return bytes() > memory_bytes_ && size_ > 1; }

  [[nodiscard]] Slot* after(Slot* slot) const {
    Slot* first = slots_.as<Slot>();
    return slot + 1 == first + capacity_ ? first : slot + 1;
  }

  [[nodiscard]] std::string_view text_of(const PackedKey& key) const {
    if (!key.is_long()) return {reinterpret_cast<const char*>(&key), (key.high >> 56) - 1};
    const char* text = long_keys_.data() + key.place();
    return {text, records::load<std::uint32_t>(text - sizeof(std::uint32_t))};
  }

  Slot* claim(Slot* slot, PackedKey key) {
    slot->key = key;
    ++size_;
    return slot;
  }

  Slot* find_short(PackedKey key, Slot* slot) {
    for (; !slot->key.empty(); slot = after(slot)) {
      if (slot->key == key) return slot;
    }
    return claim(slot, key);
  }

  Slot* find_long(PackedKey key, Slot* slot, std::string_view text) {
    for (; !slot->key.empty(); slot = after(slot)) {
      if (slot->key.low == key.low && slot->key.is_long() && text_of(slot->key) == text) return slot;
    }
    const std::size_t place = long_key_bytes_ + sizeof(std::uint32_t);
    long_keys_.reserve(place + text.size());
    records::store(long_keys_.data() + long_key_bytes_, static_cast<std::uint32_t>(text.size()));
    std::memcpy(long_keys_.data() + place, text.data(), text.size());
    long_key_bytes_ = place + text.size();
    return claim(slot, {key.low, PackedKey::long_mark + place});
  }

  /// Lists the full slots of a stretch first, because a branch on each slot would be mispredicted.
  template <class Visit>
  void for_each_slot(const records::Buffer& buffer, std::size_t capacity, Visit visit) const {
    std::array<const Slot*, first_capacity> full;
    for (std::size_t start = 0; start < capacity; start += full.size()) {
      std::size_t count = 0;
      for (const Slot& slot : std::span(buffer.as<const Slot>() + start, full.size())) {
        full[count] = &slot;
        count += slot.key.empty() ? 0 : 1;
      }
      if (long_key_bytes_ != 0) {
        for (const Slot* slot : std::span(full).first(count)) {
          __builtin_prefetch(long_keys_.data() + (slot->key.is_long() ? slot->key.place() : 0));
        }
      }
      for (const Slot* slot : std::span(full).first(count)) visit(*slot);
    }
  }

  void move_to(std::size_t capacity) {
    const records::Buffer old_slots = std::exchange(slots_, records::Buffer::zeroed(capacity * sizeof(Slot)));
    const std::size_t old_capacity = std::exchange(capacity_, capacity);
    const Layout layout = this->layout();
    for_each_slot(old_slots, old_capacity, [&](const Slot& moved) {
      Slot* slot = layout.home_of({moved.key.low, std::min(moved.key.high, PackedKey::long_mark)});
      while (!slot->key.empty()) slot = after(slot);
      *slot = moved;
    });
  }

  std::uint64_t memory_bytes_;
  std::uint64_t seed_;
  records::Buffer slots_;
  std::size_t capacity_ = 0;  ///< A power of two. At most half of the slots are full.
  std::size_t size_ = 0;
  /// Each long key's size in four bytes, then its text.
  records::Buffer long_keys_;
  std::size_t long_key_bytes_ = 0;
  std::array<Probe, records::batch_records> probes_;
};

}  // namespace shoal::operators
