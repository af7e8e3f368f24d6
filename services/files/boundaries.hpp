#pragma once

#include <cstdint>
#include <string>

#include "files/input_file.hpp"
#include "files/layout.hpp"
#include "shoal/records.hpp"

namespace shoal::files {

/// The bytes of the records that start in `range`. So ranges that tile a file get each record once.
///
/// Only the range in which a record starts looks for its end, which keeps the cost linear for long records.
Range records_starting_in(InputFile& file, RecordFormat format, Range range);

/// The bytes of the first of those records.
Range first_record_in(InputFile& file, RecordFormat format, Range range);

// What to say of a record that cannot be read.
std::string long_line_problem();
std::string partial_record_problem(std::uint64_t bytes, RecordFormat format);

}  // namespace shoal::files
