#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <span>
#include <string_view>
#include <utility>

#include "base/units.hpp"
#include "operators/hash.hpp"
#include "records/buffer.hpp"
#include "records/cursor.hpp"
#include "records/pack.hpp"

namespace shoal::operators {

/// The part of a `KeyTable` for keys that do not fit a slot. They lie beside their values in the order of
/// their coming, so listing them waits for no memory, and a slot is just a word that leads there.
template <class Value>
class LongKeyTable {
 public:
  static constexpr std::size_t slot_bytes = sizeof(std::uint64_t);

  /// `seed` is odd.
  explicit LongKeyTable(std::uint64_t seed) : seed_(seed) {}

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t capacity() const { return slots_.size() / slot_bytes; }
  [[nodiscard]] std::size_t bytes() const { return slots_.size() + entry_bytes_; }
  /// Whether a slot could not tell where more keys lie.
  [[nodiscard]] bool is_exhausted() const { return entry_bytes_ > std::uint64_t{unit_bytes} << 31; }

  /// For the records with these indexes. See `KeyTable::add`.
  template <class Keys, class Update>
  [[gnu::noinline]] void add(Records records, std::span<const std::uint32_t> indexes, Keys keys,
                             Update update) {
    const Index index = this->index();
    records::Batch texts;
    std::array<std::uint32_t, records::batch_records> tags;
    for (std::size_t i = 0; i < indexes.size(); ++i) {
      texts[i] = keys.of(records[indexes[i]]);
      tags[i] = static_cast<std::uint32_t>(hash_of(texts[i]) * seed_ >> 32);
      __builtin_prefetch(index.slots + index.home_of(tags[i]));
    }
    for (std::size_t i = 0; i < indexes.size(); ++i) {
      const std::size_t home = index.home_of(tags[i]);
      const Slot* likely = index.slots + (index.slots[home].tag == tags[i] ? home : index.after(home));
      const std::size_t offset = likely->tag == tags[i] ? likely->place * unit_bytes : 0;
      __builtin_prefetch(entries_.data() + offset - std::min(offset, unit_bytes));
      __builtin_prefetch(entries_.data() + std::min(offset + texts[i].size(), entry_bytes_));
    }
    for (std::size_t i = 0; i < indexes.size(); ++i)
      update(find(index, tags[i], texts[i]).value, records[indexes[i]]);
  }

  /// Calls `visit(key, value)` for each key, which is padded.
  template <class Visit>
  void for_each(Visit visit) const {
    for (std::size_t at = 0; at < entry_bytes_;) {
      const Entry& entry = entry_at(at);
      visit(entry.text(), entry.value);
      at += bytes_for(entry.size);
    }
  }

  /// Keeps the slots' memory, and that of the keys unless it exceeds `most_kept_bytes`.
  void clear(std::size_t most_kept_bytes) {
    if (size_ != 0) std::memset(slots_.data(), 0, slots_.size());
    if (entries_.size() > most_kept_bytes) entries_ = {};
    entry_bytes_ = 0;
    size_ = 0;
  }

  /// `capacity` is a power of two.
  void move_to(std::size_t capacity) {
    const records::Buffer old = std::exchange(slots_, records::Buffer::zeroed(capacity * slot_bytes));
    const Index index = this->index();
    for (const Slot moved : std::span(old.as<const Slot>(), old.size() / slot_bytes)) {
      if (moved.place == 0) continue;
      std::size_t at = index.home_of(moved.tag);
      while (index.slots[at].place != 0) at = index.after(at);
      index.slots[at] = moved;
    }
  }

 private:
  /// Its key's text follows it.
  struct Entry {
    [[no_unique_address]] Value value;
    std::uint32_t size;

    [[nodiscard]] std::string_view text() const { return {reinterpret_cast<const char*>(this + 1), size}; }
  };
  static constexpr std::size_t unit_bytes = std::max<std::size_t>(alignof(Entry), 8);

  struct Slot {
    std::uint32_t tag;    ///< Of the key's hash.
    std::uint32_t place;  ///< Of its entry, in units and counted from 1.
  };

  /// Copied out of the table, so that a loop's stores do not force it to be loaded again.
  struct Index {
    Slot* slots;
    std::size_t capacity;

    [[nodiscard]] std::size_t home_of(std::uint32_t tag) const { return tag * capacity >> 32; }
    [[nodiscard]] std::size_t after(std::size_t at) const { return (at + 1) & (capacity - 1); }
  };

  [[nodiscard]] Index index() const { return {slots_.as<Slot>(), capacity()}; }

  static std::size_t bytes_for(std::size_t key_bytes) {
    return round_up(sizeof(Entry) + key_bytes, unit_bytes);
  }

  [[nodiscard]] Entry& entry_at(std::size_t offset) const {
    return *reinterpret_cast<Entry*>(entries_.data() + offset);
  }

  [[gnu::always_inline]] Entry& find(Index index, std::uint32_t tag, std::string_view text) {
    std::size_t at = index.home_of(tag);
    for (; index.slots[at].place != 0; at = index.after(at)) {
      if (index.slots[at].tag != tag) continue;
      if (Entry& entry = entry_at((index.slots[at].place - 1) * unit_bytes); entry.text() == text)
        return entry;
    }
    const std::size_t offset = std::exchange(entry_bytes_, entry_bytes_ + bytes_for(text.size()));
    entries_.reserve(entry_bytes_);
    index.slots[at] = {tag, static_cast<std::uint32_t>(offset / unit_bytes + 1)};
    ++size_;
    records::copy_padded(text, entries_.data() + offset + sizeof(Entry));
    return *new (entries_.data() + offset) Entry{{}, static_cast<std::uint32_t>(text.size())};
  }

  std::uint64_t seed_;
  records::Buffer slots_;
  std::size_t size_ = 0;
  records::Buffer entries_;
  std::size_t entry_bytes_ = 0;
};

}  // namespace shoal::operators
