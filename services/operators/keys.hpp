#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "operators/packed_key.hpp"
#include "records/lanes.hpp"
#include "shoal/operator.hpp"

/// Ways to find the key at the start of a padded record. Each has:
///   of(record)
///   capped_bytes(record)   the key's size, or `PackedKey::min_long_bytes` if that is less
namespace shoal::operators {

struct FieldKeys {
  explicit FieldKeys(RecordFormat /*format*/) {}

  static std::string_view of(std::string_view line) { return records::line_key(line); }
  static std::size_t capped_bytes(std::string_view line) { return records::capped_key_bytes(line); }
};

struct WholeKeys {
  explicit WholeKeys(RecordFormat /*format*/) {}

  static std::string_view of(std::string_view record) { return record; }
  static std::size_t capped_bytes(std::string_view record) {
    return std::min(record.size(), PackedKey::min_long_bytes);
  }
};

struct FixedKeys {
  explicit FixedKeys(RecordFormat format) : key_bytes(format.key_bytes) {}

  [[nodiscard]] std::string_view of(std::string_view record) const { return record.substr(0, key_bytes); }
  [[nodiscard]] std::size_t capped_bytes(std::string_view /*record*/) const {
    return std::min(key_bytes, PackedKey::min_long_bytes);
  }

  std::size_t key_bytes;
};

/// A sink that looks for its lines' keys, unless the step before it spares it the search.
class KeyedSink : public Sink {
 public:
  using Sink::Sink;

  /// Promises that no line for the sink has a tab. Other kinds of sink ignore it.
  static void promise_no_tabs(Sink& sink) {
    if (auto* keyed = dynamic_cast<KeyedSink*>(&sink)) keyed->lines_are_keys_ = true;
  }

 protected:
  [[nodiscard]] bool lines_are_keys() const { return lines_are_keys_; }

 private:
  bool lines_are_keys_ = false;
};

}  // namespace shoal::operators
