#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "shoal/operator.hpp"

/// Runs the catalog's steps as a job would, in memory and on one thread.
namespace shoal::test {

using Texts = std::vector<std::string>;
using Random = std::mt19937_64;

struct Setup {
  RecordFormat format;
  std::uint32_t producers = 1;
  std::uint32_t consumers = 1;
  std::uint64_t memory_bytes = 1 << 30;
  /// Whether records come as blocks with an owner, as from a stage, or as batches that are gone after the
  /// call.
  bool from_stage = false;
};

struct Outcome {
  std::vector<Texts> parts;
  int scratch_files = 0;

  [[nodiscard]] Texts joined() const;
};

Outcome run(const std::string& name, const Options& options, const Texts& input, const Setup& setup = {});

/// `exchange` is `hash`, `range` or `rebalance`.
Outcome run_exchange(std::string_view exchange, bool sorted, const Texts& input, const Setup& setup);

/// Half of them have the least memory.
Setup random_setup(Random& random, RecordFormat format);

/// Awkward ones: empty, repeated, very long, with shared starts, and with bytes on both sides of a tab.
Texts random_records(Random& random, RecordFormat format, std::size_t count);

/// Lines, but for every fourth round.
RecordFormat format_for_round(Random& random, int round);

Texts in_byte_order(Texts texts);

/// Empty if the two are equal.
std::string difference(const Texts& actual, const Texts& expected);

}  // namespace shoal::test
