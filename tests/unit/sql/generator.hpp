#pragma once

#include "rig.hpp"

namespace shoal::sql {

/// It has only one right answer.
struct RandomQuery {
  std::string text;
  bool is_ordered = false;  ///< The order of its rows is part of that.
};

/// Adds the tables that the queries read.
void add_random_tables(Rig& rig);

RandomQuery random_query(std::uint32_t seed);

}  // namespace shoal::sql
