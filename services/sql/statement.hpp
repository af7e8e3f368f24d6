#pragma once

#include "job/query.hpp"
#include "sql/syntax.hpp"

namespace shoal::sql {

struct Statement {
  std::string text;  ///< Without a semicolon, so that it can be a subquery.
  Json tree;
  std::size_t expressions = 0;
};

/// Throws an `invalid` error for what is wrong with a query whatever its tables hold.
Statement read_statement(tables::Connection& connection, const job::Query& query);

}  // namespace shoal::sql
