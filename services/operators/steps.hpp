#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "shoal/operator.hpp"

/// The physical steps. Each `prepare_` function reads a step's options, once for a stage.
namespace shoal::operators {

Operator prepare_words(const Options& options);
Operator prepare_grep(const Options& options);
Operator prepare_row_grep(const Options& options);
Operator prepare_sort(const Options& options);
Operator prepare_range(const Options& options);

// A partial step may give a key many times. The final step reads that output, and gives each key once.
Operator prepare_partial_count(const Options& options);
Operator prepare_final_count(const Options& options);
Operator prepare_partial_sum(const Options& options);
Operator prepare_final_sum(const Options& options);
Operator prepare_partial_distinct(const Options& options);
Operator prepare_final_distinct(const Options& options);
Operator prepare_partial_stats(const Options& options);
Operator prepare_final_stats(const Options& options);

// These use `TaskContext::partitions`. With `whole_records` they look at all of a record, not only its key.
Operator prepare_hash_exchange(const Options& options);
Operator prepare_rebalance_exchange(const Options& options);
Operator prepare_range_exchange(const Options& options);
Operator prepare_sample(const Options& options);
Operator prepare_bounds_from_samples(const Options& options);
Operator prepare_bounds_from_records(const Options& options);

/// The options that the named step knows.
std::vector<std::string> options_of(std::string_view step);

/// Throws an `invalid` error if an option is unknown or wrong.
Operator prepare(std::string_view step, const Options& options);

}  // namespace shoal::operators
