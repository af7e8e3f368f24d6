#pragma once

#include "base/units.hpp"
#include "sql/planner.hpp"
#include "support/scratch.hpp"

namespace shoal::sql {

using Lines = std::vector<std::string>;

struct Outcome {
  QueryPlan plan;
  std::string explanation;
  int plannings = 0;
  /// As CSV without a header, unless the query asks for another format.
  Lines rows;
  std::vector<std::size_t> rows_by_task;
};

/// Runs whole plans in this process, and the same queries on a DuckDB of their own. It works in a scratch
/// folder.
class Rig {
 public:
  Rig();

  /// Writes a query's result as Parquet, and gives both sides the table.
  void add_parquet(const std::string& name, const std::string& sql);
  /// Writes a file that only plans read, as the table `t`.
  job::Table& add_text(const std::string& file, std::string_view text);

  /// It is planned and not run.
  std::string explain(const std::string& sql, std::uint32_t tasks) const;
  Outcome run(const std::string& sql, std::uint32_t tasks) const;

  /// What one DuckDB answers, spelt as `Outcome::rows`.
  Lines reference(const std::string& sql);

  /// Every query starts as a copy of this.
  job::Query query;
  /// With little, joins are hashed and blocks are spilled. DuckDB's own limit stays.
  std::uint64_t memory_bytes = 256 * mib;
  /// What the first planning knows already.
  std::string known_lessons;
  /// For a query with 0 tasks. A task has the largest worker's cores.
  ClusterShape cluster;

 private:
  test::Scratch scratch_;
  tables::Database database_;
  tables::Connection connection_;
};

Lines sorted(Lines lines);

/// Empty if they are the same.
std::string first_difference(const Lines& actual, const Lines& expected);

}  // namespace shoal::sql
