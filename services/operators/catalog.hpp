#pragma once

#include "job/catalog.hpp"

namespace shoal::operators {

/// The operators that a job file may name, and how each expands into steps of `built_in()`.
const job::Catalog& catalog();

}  // namespace shoal::operators
