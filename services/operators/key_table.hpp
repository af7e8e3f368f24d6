#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include "operators/hash.hpp"
#include "operators/long_key_table.hpp"
#include "operators/packed_key.hpp"
#include "records/buffer.hpp"
#include "records/cursor.hpp"

namespace shoal::operators {

/// A flat hash table from keys to values that start as zeroed bytes. It works a batch at a time: it finds and
/// prefetches every record's slot before it touches the first, so that the cache misses overlap. It may
/// exceed its memory by one batch's long keys.
template <class Value>
class KeyTable {
 public:
  /// Tables that feed one another need different seeds: keys that arrive in slot order would pile up.
  KeyTable(std::uint64_t memory_bytes, std::uint64_t seed)
      : memory_bytes_(std::max<std::uint64_t>(memory_bytes, 2 * first_capacity * sizeof(Slot))),
        seed_(hash_of({}, seed) | 1),
        long_keys_(seed_) {}

  [[nodiscard]] std::size_t size() const { return short_keys_ + long_keys_.size(); }

  /// Whether `add` may be called. If not, the table must grow or be cleared. One key always has room,
  /// however long, so that dividing the keys comes to an end.
  [[nodiscard]] bool has_room() const {
    return takes_batch(short_keys_, capacity_) && takes_batch(long_keys_.size(), long_keys_.capacity()) &&
           !over_budget();
  }

  /// For a table that has no room. False if that would exceed the memory.
  bool grow() {
    if (over_budget()) return false;
    if (!takes_batch(short_keys_, capacity_)) {
      const std::size_t capacity = next_capacity(capacity_, sizeof(Slot));
      if (capacity != 0) move_to(capacity);
      return capacity != 0;
    }
    const std::size_t capacity = next_capacity(long_keys_.capacity(), LongKeyTable<Value>::slot_bytes);
    if (capacity != 0) long_keys_.move_to(capacity);
    return capacity != 0;
  }

  /// Calls `update(value, record)` for each of at most a batch of records, with the value of the key that
  /// `keys` finds in it.
  template <class Keys, class Update>
  void add(Records records, Keys keys, Update update) {
    const Layout layout = this->layout();
    const std::span probes = std::span(probes_).first(records.size());
    // Long keys are left for later, because a branch on each key's size would often be mispredicted.
    std::size_t all_sizes = 0;
    for (std::size_t i = 0; i < records.size(); ++i) {
      const std::size_t size = keys.capped_bytes(records[i]);
      probes[i] = layout.aim(PackedKey::of_short(records[i], size));
      all_sizes |= size;
    }
    const auto add_short = [&](std::size_t i) {
      auto [key, slot] = probes[i];
      if (slot->key != key) [[unlikely]] {
        slot = find_short(key, slot);
      }
      update(slot->value, records[i]);
    };
    if (all_sizes < PackedKey::min_long_bytes) {
      for (std::size_t i = 0; i < records.size(); ++i) add_short(i);
      return;
    }
    std::array<std::uint32_t, records::batch_records> short_ones;
    std::array<std::uint32_t, records::batch_records> long_ones;
    std::size_t long_count = 0;
    for (std::uint32_t i = 0; i < records.size(); ++i) {
      short_ones[i - long_count] = long_ones[long_count] = i;
      long_count += static_cast<std::size_t>(probes[i].key.empty());
    }
    long_keys_.add(records, std::span(long_ones).first(long_count), keys, update);
    for (const std::size_t i : std::span(short_ones).first(records.size() - long_count)) add_short(i);
  }

  /// Calls `visit(key, value)` for each key, which is padded.
  template <class Visit>
  void for_each(Visit visit) const {
    for_each_slot(slots_, capacity_, [&](const Slot& slot) { visit(slot.key.text(), slot.value); });
    long_keys_.for_each(visit);
  }

  /// Keeps its memory unless long keys took much, since fresh pages are slow.
  void clear() {
    std::memset(slots_.data(), 0, slots_.size());
    short_keys_ = 0;
    long_keys_.clear(memory_bytes_ / 8);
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

    [[nodiscard]] Slot* home_of(PackedKey key) const { return slots + (key.hash(seed) >> shift); }

    [[nodiscard]] Probe aim(PackedKey key) const {
      Slot* home = home_of(key);
      __builtin_prefetch(home);
      __builtin_prefetch(&home[1].key.high);  // A slot may straddle two cache lines, or hold another key.
      return {key, home};
    }
  };

  [[nodiscard]] Layout layout() const { return {slots_.as<Slot>(), std::countl_zero(capacity_) + 1, seed_}; }
  [[nodiscard]] std::size_t bytes() const { return slots_.size() + long_keys_.bytes(); }
  [[nodiscard]] bool over_budget() const {
    return (bytes() > memory_bytes_ && size() > 1) || long_keys_.is_exhausted();
  }

  /// At most half of the slots are full.
  static bool takes_batch(std::size_t keys, std::size_t capacity) {
    return keys + records::batch_records <= capacity / 2;
  }

  /// 0 if the memory holds no more slots.
  [[nodiscard]] std::size_t next_capacity(std::size_t capacity, std::size_t slot_bytes) const {
    if (capacity == 0) return first_capacity;
    const auto fits = [&](std::size_t slots) { return bytes() + slots * slot_bytes <= memory_bytes_; };
    if (2 * capacity < slow_growth_capacity && fits(4 * capacity)) return 4 * capacity;
    return fits(2 * capacity) ? 2 * capacity : 0;
  }

  [[nodiscard]] Slot* after(Slot* slot) const {
    Slot* first = slots_.as<Slot>();
    return slot + 1 == first + capacity_ ? first : slot + 1;
  }

  Slot* find_short(PackedKey key, Slot* home) {
    Slot* slot = home;
    for (; !slot->key.empty(); slot = after(slot)) {
      if (slot->key != key) continue;
      if constexpr (std::is_integral_v<Value>) {
        // The key with the higher count takes the slot that is looked at first.
        if (slot->value > home->value) {
          std::swap(*slot, *home);
          return home;
        }
      }
      return slot;
    }
    slot->key = key;
    ++short_keys_;
    return slot;
  }

  /// Lists the full slots of a stretch first, because a branch on each slot would be mispredicted.
  template <class Visit>
  static void for_each_slot(const records::Buffer& buffer, std::size_t capacity, Visit visit) {
    std::array<const Slot*, first_capacity> full;
    for (std::size_t start = 0; start < capacity; start += full.size()) {
      std::size_t count = 0;
      for (const Slot& slot : std::span(buffer.as<const Slot>() + start, full.size())) {
        full[count] = &slot;
        count += slot.key.empty() ? 0 : 1;
      }
      for (const Slot* slot : std::span(full).first(count)) visit(*slot);
    }
  }

  void move_to(std::size_t capacity) {
    const records::Buffer old_slots = std::exchange(slots_, records::Buffer::zeroed(capacity * sizeof(Slot)));
    const std::size_t old_capacity = std::exchange(capacity_, capacity);
    const Layout layout = this->layout();
    for_each_slot(old_slots, old_capacity, [&](const Slot& moved) {
      Slot* slot = layout.home_of(moved.key);
      while (!slot->key.empty()) slot = after(slot);
      *slot = moved;
    });
  }

  std::uint64_t memory_bytes_;
  std::uint64_t seed_;
  records::Buffer slots_;
  std::size_t capacity_ = 0;  ///< A power of two.
  std::size_t short_keys_ = 0;
  LongKeyTable<Value> long_keys_;
  std::array<Probe, records::batch_records> probes_;
};

}  // namespace shoal::operators
