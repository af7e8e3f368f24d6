#pragma once

#include "shoal/records.hpp"

namespace shoal::records {

/// Each block is one `ColumnBatch`. No block is longer than such a record, so none is ever cut; and no user's
/// format is the same, since those have a key.
inline constexpr RecordFormat column_batches{.record_bytes = max_record_bytes, .key_bytes = 0};

}  // namespace shoal::records
