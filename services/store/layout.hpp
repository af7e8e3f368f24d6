#pragma once

#include <memory>
#include <string>

#include "store/database.hpp"

namespace shoal::store {

/// Opens the store's file and checks its format, or makes the file and its tables.
std::unique_ptr<Database> open_database(const std::string& path);

}  // namespace shoal::store
