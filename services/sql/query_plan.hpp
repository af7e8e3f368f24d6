#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/lease.hpp"
#include "tables/source.hpp"

/// Distributed SQL: the planner, and the tasks that run its plans.
namespace shoal::sql {

/// In the planner's SQL, a relation is a quoted name that starts with this. A user's query may not hold it.
inline constexpr std::string_view relation_prefix = "shoal:";

std::string relation_name(std::size_t id);
/// Puts what `replacement` returns in the place of each relation's name.
std::string replace_relations(std::string_view sql,
                              const std::function<std::string(std::size_t id)>& replacement);

/// What a fragment selects from.
struct Read {
  enum class Kind {
    share,     ///< The task's part of a table.
    whole,     ///< All of a table.
    slice,     ///< The rows of a table whose `column` lies between the task's `bounds`.
    exchange,  ///< What an earlier fragment sent to the task.
  };

  std::string view;
  Kind kind = Kind::share;
  std::uint32_t index = 0;  ///< Of the table or the fragment.
  /// It is a relation, with the columns `c0, c1, …`. Otherwise it is a view, as the user's query names it.
  bool numbered = true;
  std::uint32_t column = 0;
  std::vector<std::int64_t> bounds;
};

/// Where a fragment's rows go.
enum class Route {
  hash,      ///< By its last column, which is a hash and is not sent.
  range,     ///< By its last column, which is a sort key and is not sent. Its first read has samples of them.
  keep,      ///< To the task of the same number.
  everyone,  ///< To any task that reads them.
  result,
};

/// A query that tasks run on their own.
struct Fragment {
  std::string sql;  ///< Empty for no rows.
  std::vector<Read> reads;
  tables::Schema columns;
  bool split = false;  ///< Every task runs it, and otherwise only the first.
  Route route = Route::result;
  std::uint32_t round = 0;  ///< From 1.
  std::uint32_t first_partition = 0;
  /// If not empty: a query that gives the same as `sql` where all rows of its one read agree in `key`, and
  /// spills where that would run out of memory.
  std::string one_key_sql;
  std::vector<std::size_t> key;
  /// If not empty: a query for the same rows in any order, each followed by the key that `sql` sorts it by.
  std::string keyed_sql;
  /// What it does and why, for people.
  std::vector<std::string> notes;
};

struct QueryPlan {
  std::uint32_t tasks = 1;
  /// How many cores a fragment that is not split could use.
  std::uint32_t cores = 1;
  bool windows_in_steps = false;  ///< As in `Lessons`.
  /// As in the query. One that it does not name has no format.
  std::vector<tables::Settled> tables;
  /// Each follows those that it reads, and the last gives the result.
  std::vector<Fragment> fragments;
};

std::string encode(const QueryPlan& plan);
QueryPlan decode_plan(std::string_view bytes);

/// What the tasks of a query's earlier plans have found.
struct Lessons {
  std::map<std::uint32_t, tables::Lesson> by_table;
  /// A part with windows ran out of memory, so they are to be computed in the way that needs least.
  bool windows_in_steps = false;
};

inline constexpr std::string_view window_lesson = "windows in steps\n";

std::string encode_lesson(std::uint32_t table, const tables::Lesson& lesson);
/// Joins any number of encoded lessons that follow one another.
Lessons decode_lessons(std::string_view bytes);

/// For each step after the planning.
std::vector<StepSize> step_sizes(const QueryPlan& plan, const job::Query& query);

/// The plan in words, as lines.
std::vector<std::string> explain(const QueryPlan& plan, const job::Query& query);

}  // namespace shoal::sql
