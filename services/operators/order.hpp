#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "records/lanes.hpp"
#include "shoal/operator.hpp"

/// The order of padded records. To order lines by key and then by the rest is to order them by their bytes,
/// with the first tab below every other byte. `in_key` says that this tab is still to come.
namespace shoal::operators {

/// How many bytes of text a prefix holds. Its last byte is how many the text has, up to one more than this.
inline constexpr std::size_t prefix_text_bytes = 7;

/// Renumbers eight bytes so that the first tab is 0, and those before it that were below a tab are one
/// higher.
inline std::uint64_t with_tab_lowest(std::uint64_t word) {
  constexpr std::uint64_t ones = 0x0101010101010101;
  constexpr std::uint64_t tops = 0x80 * ones;
  const std::uint64_t zero_at_tabs = word ^ '\t' * ones;
  const std::uint64_t tabs = (zero_at_tabs - ones) & ~zero_at_tabs & tops;
  const std::uint64_t first_tab = tabs & -tabs;
  const std::uint64_t below_tab = ~(((word & ~tops) + (0x80 - '\t') * ones) | word) & tops;
  return word + ((below_tab & (first_tab - 1)) >> 7) - (first_tab >> 7) * '\t';
}

/// A number that orders texts as far as their first bytes do.
inline std::uint64_t byte_prefix(std::string_view text, bool in_key) {
  const auto word = records::load<std::uint64_t>(text);
  const std::uint64_t bytes = __builtin_bswap64(in_key ? with_tab_lowest(word) : word);
  static constexpr auto masks = [] {
    std::array<std::uint64_t, prefix_text_bytes + 2> result{};
    for (std::size_t size = 0; size < result.size(); ++size) {
      result[size] = ~(~std::uint64_t{0} >> 8 * std::min(size, prefix_text_bytes));
    }
    return result;
  }();
  const std::size_t size = std::min(text.size(), prefix_text_bytes + 1);
  return (bytes & masks[size]) | size;
}

/// If so, texts with this `byte_prefix` are identical.
inline bool holds_whole_text(std::uint64_t prefix) { return (prefix & 0xFF) <= prefix_text_bytes; }

/// How many leading bytes the texts have in common.
inline std::size_t shared_bytes(std::string_view a, std::string_view b) {
  using records::Bytes16;
  const std::size_t size = std::min(a.size(), b.size());
  for (std::size_t at = 0; at < size; at += sizeof(Bytes16)) {
    const std::size_t lane =
        records::first_lane(records::load<Bytes16>(a.data() + at) != records::load<Bytes16>(b.data() + at));
    if (lane < sizeof(Bytes16)) return std::min(at + lane, size);
  }
  return size;
}

inline std::strong_ordering compare_bytes(std::string_view a, std::string_view b, bool in_key) {
  const std::size_t at = shared_bytes(a, b);
  if (at == a.size() || at == b.size()) return a.size() <=> b.size();
  const auto left = static_cast<unsigned char>(a[at]);
  const auto right = static_cast<unsigned char>(b[at]);
  const bool tab_meets_lower_byte = std::max(left, right) == '\t';
  if (tab_meets_lower_byte && in_key && a.find('\t') >= at) return right <=> left;
  return left <=> right;
}

/// A number that orders keys as far as their first 15 significant digits do.
std::uint64_t numeric_prefix(std::string_view key);

/// If so, keys with this `numeric_prefix` have the same value.
inline bool holds_whole_number(std::uint64_t prefix) { return prefix % 2 == 0; }

struct Order {
  RecordFormat format;
  /// First by the number that a key starts with. Keys with none come before all others.
  bool numeric = false;
  bool reverse = false;

  static Order of(const Options& options);

  [[nodiscard]] Order for_format(RecordFormat records) const { return {records, numeric, reverse}; }

  /// Records whose prefixes differ are in the order of their prefixes.
  [[nodiscard]] std::uint64_t prefix(std::string_view record) const {
    // A tab ends a number, so a line's key need not be found.
    const std::uint64_t ascending = numeric ? numeric_prefix(format.fixed() ? format.key_of(record) : record)
                                            : byte_prefix(record, !format.fixed());
    return reverse ? ~ascending : ascending;
  }

  /// Calls `take(index, prefix)` for each record. It decides among the kinds of order once for them all.
  template <class Take>
  void for_each_prefix(Records records, Take take) const {
    const auto each = [records, &take, flip = reverse ? ~std::uint64_t{0} : 0](auto ascending) {
      for (std::size_t i = 0; i < records.size(); ++i) take(i, ascending(records[i]) ^ flip);
    };
    if (numeric) {
      for (std::size_t i = 0; i < records.size(); ++i) take(i, prefix(records[i]));
    } else if (format.fixed()) {
      each([](std::string_view record) { return byte_prefix(record, false); });
    } else {
      each([](std::string_view line) { return byte_prefix(line, true); });
    }
  }

  /// Only identical records are equal.
  [[nodiscard]] std::strong_ordering compare(std::string_view a, std::string_view b) const {
    if (reverse) std::swap(a, b);
    return numeric ? compare_numbers(a, b) : compare_bytes(a, b, !format.fixed());
  }

 private:
  [[nodiscard]] std::strong_ordering compare_numbers(std::string_view a, std::string_view b) const;
};

}  // namespace shoal::operators
