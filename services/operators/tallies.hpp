#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "operators/decimal.hpp"
#include "operators/keys.hpp"
#include "records/lanes.hpp"
#include "records/number_text.hpp"
#include "records/writer.hpp"

/// What `count`, `sum` and `distinct` keep for each key. A tally has:
///   Value                       what is kept, starting from zeroed bytes
///   Keys                        how a record's key is found
///   add(value, record)
///   write(key, value, writer)   one output record
namespace shoal::operators {

/// Writes `key<TAB>total`, where `write_total(out)` returns the end of at most `max_total_bytes`.
template <class WriteTotal>
void write_keyed(std::string_view key, std::size_t max_total_bytes, WriteTotal write_total,
                 records::Writer& writer) {
  char* out = records::copy_padded(key, writer.reserve(key.size() + max_total_bytes + 2));
  *out++ = '\t';
  out = write_total(out);
  *out++ = '\n';
  writer.commit(out);
}

struct LineCount {
  using Keys = FieldKeys;
  using Value = std::uint64_t;

  static void add(Value& count, std::string_view /*record*/) { ++count; }

  static void write(std::string_view key, Value count, records::Writer& writer) {
    const auto write_count = [count](char* out) {
      return records::write_number(static_cast<std::int64_t>(count), out);
    };
    write_keyed(key, records::most_number_bytes, write_count, writer);
  }
};

struct FixedCount : LineCount {
  using Keys = FixedKeys;

  /// Throws if the key cannot be part of a line.
  static void write(std::string_view key, Value count, records::Writer& writer);
};

/// Adds up the lines that the other counts write.
struct CountTotal : LineCount {
  static void add(Value& count, std::string_view line) {
    Value scale = 1;
    for (const char* digit = &line.back(); *digit != '\t'; --digit, scale *= 10) {
      count += scale * static_cast<Value>(*digit - '0');
    }
  }
};

/// Adds the number in a line's second field. Throws if there is none, or if it has too many digits.
void add_any_field(Decimal& sum, std::string_view line, std::int64_t max_whole_digits);

/// As `add_any_field`, for the usual kind of field alone. False if it did nothing.
[[gnu::flatten]] inline bool add_short_field(Decimal& sum, std::string_view line) {
  line.remove_prefix(std::min(records::line_key(line).size() + 1, line.size()));
  const records::ShortNumber number(line);
  return number.valid() && (number.rest.empty() || number.rest.front() == '\t') && sum.add(Decimal(number));
}

template <std::int64_t max_whole_digits>
struct SumOf {
  using Keys = FieldKeys;
  using Value = Decimal;

  static void add(Value& sum, std::string_view line) {
    if (!add_short_field(sum, line)) add_any_field(sum, line, max_whole_digits);
  }

  static void write(std::string_view key, const Value& sum, records::Writer& writer) {
    write_keyed(key, Decimal::max_text_bytes, [&](char* out) { return sum.write(out); }, writer);
  }
};

/// A trillion values of this size cannot overflow, so whether a sum fails does not depend on its order.
using ValueSum = SumOf<Decimal::whole_digits - 12>;
using SumTotal = SumOf<Decimal::whole_digits>;

struct Presence {
  using Keys = WholeKeys;
  struct Value {};

  static void add(Value& /*value*/, std::string_view /*record*/) {}
  static void write(std::string_view record, Value /*value*/, records::Writer& writer) { writer.add(record); }
};

}  // namespace shoal::operators
