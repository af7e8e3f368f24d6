#pragma once

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "shoal/run_ranks.hpp"
#include "support/errors.hpp"

namespace shoal::test {

void pretend_cores(const Group& group, bool dies_apart);

struct Transport {
  std::string name;
  std::function<std::uint32_t(Rank)> place_of;
  bool encrypt = false;
  /// If set, ranks choose their ways as if each had a core, on one die or on different dies.
  std::optional<bool> dies_apart;

  void run(Rank size, const std::function<void(Group&)>& body) const {
    run_ranks(
        size,
        [&](Group& group) {
          if (dies_apart) pretend_cores(group, *dies_apart);
          body(group);
        },
        options(size));
  }

  [[nodiscard]] RankOptions options(Rank size) const {
    RankOptions made{.encrypt = encrypt};
    for (Rank rank = 0; rank < size; ++rank) made.places.push_back(place_of(rank));
    return made;
  }
};

inline const Transport shared_memory{"shared memory", [](Rank) { return 0; }};
inline const Transport tcp{"TCP", [](Rank rank) { return rank; }};
inline const Transport tls{"TLS", [](Rank rank) { return rank; }, true};
inline const std::vector<Transport> transports{
    shared_memory,
    {"cores of one die", shared_memory.place_of, false, false},
    {"cores of different dies", shared_memory.place_of, false, true},
    tcp,
    tls,
    {"workers of three", [](Rank rank) { return rank / 3; }, false, true},
    {"workers of four, with TLS", [](Rank rank) { return rank / 4; }, true},
    {"two workers in turn", [](Rank rank) { return rank % 2; }},
};

/// For a rank's thread. A failed check ends the gang, and the test then fails with this text.
inline void expect(bool holds, std::string_view what) {
  if (!holds) throw std::logic_error(fmt::format("wrong: {}", what));
}

inline void on_each_transport(Rank size, const std::function<void(Group&)>& body) {
  for (const auto& transport : transports) {
    INFO(transport.name, ", ", size, " ranks");
    CHECK_NOTHROW(transport.run(size, body));
  }
}

/// Checks that the gang's first error has all these parts, on each transport.
inline void check_gang_fails(Rank size, const std::vector<std::string>& parts,
                             const std::function<void(Group&)>& body) {
  for (const auto& transport : {shared_memory, tcp, tls}) {
    const auto message = error_of([&] { run_ranks(size, body, transport.options(size)); });
    INFO(transport.name, ": ", message);
    for (const auto& part : parts) CHECK(contains(message, part));
  }
}

/// Differs for each seed and index.
inline std::uint64_t noise(std::uint64_t seed, std::uint64_t index) {
  const auto mixed = (seed * 0x9E3779B97F4A7C15 + index + 1) * 0xD1342543DE82EF95;
  return mixed ^ (mixed >> 29);
}

inline std::vector<std::uint64_t> noise_array(std::uint64_t seed, std::size_t count) {
  std::vector<std::uint64_t> values(count);
  for (std::size_t index = 0; index < count; ++index) values[index] = noise(seed, index);
  return values;
}

/// An array in ordinary memory or in the pool.
template <class Value>
class Array {
 public:
  Array(const Group& group, bool in_pool, const std::vector<Value>& values) {
    if (in_pool) {
      pooled_ = group.allocate<Value>(values.size());
      std::ranges::copy(values, pooled_.data());
    } else {
      ordinary_ = values;
    }
    view_ = in_pool ? pooled_.span() : std::span(ordinary_);
  }

  [[nodiscard]] Value* data() const { return view_.data(); }
  [[nodiscard]] std::size_t size() const { return view_.size(); }
  [[nodiscard]] std::span<Value> span() const { return view_; }

 private:
  std::vector<Value> ordinary_;
  PoolBuffer<Value> pooled_;
  std::span<Value> view_;
};

inline bool same_bits(const auto& got, const auto& wanted) {
  const auto bytes = [](const auto& array) {
    return std::string_view(reinterpret_cast<const char*>(array.data()), array.size() * sizeof *array.data());
  };
  return bytes(got) == bytes(wanted);
}

}  // namespace shoal::test
