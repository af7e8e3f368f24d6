#pragma once

#include "job/job.hpp"
#include "job/parameters.hpp"

/// The parts of a job file that only queries have.
namespace shoal::job {

/// Reads `sql` and `per_partition`.
Query read_query(const TomlValue& stage, const Parameters& parameters);

/// Reads how an input's text is to be understood as a table. Unless it `is_table`, such keys are refused.
Table read_table_keys(const TomlValue& input, const Parameters& parameters, bool is_table);

/// The result that fills an output, whose format is stated or follows from its name. An `invalid` error if
/// a query cannot write it.
Query::Result result_for(const JobOutput& output);

}  // namespace shoal::job
