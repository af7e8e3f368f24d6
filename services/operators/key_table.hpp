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
#include "operators/packed_key.hpp"
#include "records/buffer.hpp"
#include "records/cursor.hpp"
#include "records/lanes.hpp"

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
        seed_(hash_of({}, seed) | 1) {}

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
    if (all_sizes >= PackedKey::min_long_bytes) find_long_keys(records, keys);
    for (std::size_t i = 0; i < records.size(); ++i) {
      auto [key, slot] = probes[i];
      if (slot->key != key) [[unlikely]] {
        slot = find_short(key, slot);
      }
      update(slot->value, records[i]);
    }
  }

  /// Calls `visit(key, value)` for each key, which is padded.
  template <class Visit>
  void for_each(Visit visit) const {
    for_each_slot(slots_, capacity_, [&](const Slot& slot) { visit(text_of(slot.key), slot.value); });
  }

  /// Keeps the slots' memory, and that of the long keys unless it is much, since fresh pages are slow.
  void clear() {
    std::memset(slots_.data(), 0, slots_.size());
    if (long_keys_.size() > memory_bytes_ / 8) long_keys_ = {};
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

    [[nodiscard]] Slot* home_of(PackedKey key) const { return slots + (key.hash(seed) >> shift); }

    [[nodiscard]] Probe aim(PackedKey key) const {
      Slot* home = home_of(key);
      __builtin_prefetch(home);
      __builtin_prefetch(&home[1].key.high);  // A slot may straddle two cache lines, or hold another key.
      return {key, home};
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
    if (!key.is_long()) return key.short_text();
    const char* text = long_keys_.data() + key.place();
    return {text, records::load<std::uint32_t>(text - sizeof(std::uint32_t))};
  }

  Slot* claim(Slot* slot, PackedKey key) {
    slot->key = key;
    ++size_;
    return slot;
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
    return claim(slot, key);
  }

  /// Points each probe that has no key yet at its long key's slot.
  template <class Keys>
  [[gnu::noinline]] void find_long_keys(Records records, Keys keys) {
    std::array<std::uint32_t, records::batch_records> indexes;
    std::size_t count = 0;
    for (std::uint32_t i = 0; i < records.size(); ++i) {
      indexes[count] = i;
      count += static_cast<std::size_t>(probes_[i].key.empty());
    }
    const Layout layout = this->layout();
    const std::span long_ones = std::span(indexes).first(count);
    for (const std::size_t i : long_ones) {
      texts_[i] = keys.of(records[i]);
      probes_[i] = layout.aim(PackedKey::of_long(texts_[i]));
    }
    for (const std::size_t i : long_ones) {
      Slot* home = probes_[i].home;
      const PackedKey& likely = (home->key.low == probes_[i].key.low ? home : after(home))->key;
      const std::size_t place = std::min(likely.place(), long_key_bytes_);
      __builtin_prefetch(long_keys_.data() + place);
      __builtin_prefetch(long_keys_.data() + std::min(place + texts_[i].size(), long_key_bytes_));
    }
    for (const std::size_t i : long_ones) {
      Slot* slot = find_long(probes_[i].key, probes_[i].home, texts_[i]);
      probes_[i] = {slot->key, slot};
    }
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
  records::Batch texts_;  ///< Of the batch's long keys.
};

}  // namespace shoal::operators
