#pragma once

#include <span>

#include "sql/functions.hpp"
#include "sql/query_plan.hpp"
#include "sql/syntax.hpp"

namespace shoal::sql {

enum class Spread {
  split,       ///< Each task has a part, and the parts follow one another in task order.
  single,      ///< One task computes it. Two might not get the same rows.
  everywhere,  ///< Any task can read all of it.
};

/// Rows that some fragment can compute. Its columns are `c0, c1, …`.
struct Relation {
  std::size_t id = 0;
  std::vector<std::string> types;
  Spread spread = Spread::split;
  double rows = 0;  ///< An estimate.
  /// The same, had no filter been applied: what one task would have to go through to have all of it.
  double unfiltered_rows = 0;
  /// If not empty, rows that agree in these columns are in one task.
  std::vector<std::size_t> key;
  /// If the key is one column, and its task follows from the hash of its value as a type: that type.
  std::string hashed_as;
  std::optional<std::uint32_t> table;  ///< If it is an input as it stands.

  /// Stands for it in SQL, wherever a table can.
  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::string in_sql() const { return tables::sql_name(name()); }
};

/// Values that are hashed as this meet if they are the same number, or else the same text.
inline constexpr std::string_view any_type = "ANY";

/// Makes relations from others, and in the end the fragments that compute one of them.
class Workbench {
 public:
  struct Setup {
    tables::Connection& connection;
    const Functions& functions;
    const std::vector<tables::Settled>& tables;
    /// As `tables::Source::ordered_starts`, for a table.
    std::function<std::vector<std::int64_t>(std::uint32_t table, std::size_t column)> ordered_starts;
    std::uint32_t tasks;
    std::uint64_t memory_bytes;  ///< Of each.
    bool windows_in_steps;       ///< As in `Lessons`.
  };

  explicit Workbench(Setup its_setup) : setup(std::move(its_setup)) {}

  [[nodiscard]] std::string text_of(const Json& node) const { return sql::text_of(setup.connection, node); }
  /// Throws if the query is wrong.
  tables::Schema describe(const std::string& sql);
  [[nodiscard]] bool is_aggregate(const Json& expression) const {
    return setup.functions.calls_aggregate(expression);
  }

  Relation input(std::uint32_t table);
  /// A name for columns of these types, which only `describe` can use.
  Relation declare(const tables::Schema& columns);
  /// The result of a query, as spread and as large as `like`. `note` says what it does, if that is of
  /// interest.
  Relation define(const std::string& sql, const Relation& like, std::string note = {});

  /// The types are those that the columns are hashed as; empty for their own.
  Relation hashed(const Relation& from, const std::vector<std::size_t>& key,
                  const std::vector<std::string>& types = {});
  /// The first `columns` of the rows, in order from task to task. `sort_key` is an expression whose bytes
  /// sort as the `order_clause` does.
  Relation sorted(const Relation& from, std::size_t columns, const std::string& order_clause,
                  const std::string& sort_key);
  /// Each task reads the rows of an input whose column lies between its bounds.
  Relation sliced(const Relation& input, std::size_t column, const std::vector<std::int64_t>& bounds);
  /// Computed once, however often it is read. It is split, even if only the first task has rows.
  Relation kept(const Relation& from);
  /// The result of a query over the rows of an exchange by `from.key`, which is kept. `one_key_sql` is as in
  /// `Fragment`.
  Relation with_keys_apart(const Relation& from, const std::string& sql, std::string one_key_sql,
                           std::string note);
  /// For every task. An input is read by each.
  Relation broadcast(const Relation& from);
  /// For one task.
  Relation gathered(const Relation& from) { return from.spread == Spread::split ? broadcast(from) : from; }

  /// The fragments that the result needs, with their rounds and partitions.
  std::vector<Fragment> finish(const Relation& result, tables::Schema columns);

  const Setup setup;

 private:
  struct Definition {
    std::vector<std::string> types;
    std::string sql;  ///< Empty for what is read.
    std::string note;
    Read read;
    std::string keyed_sql;  ///< As in `Fragment`.
  };
  struct Exchange {
    std::string sql;
    std::vector<std::string> types;
    bool split = false;
    Route route = Route::everyone;
    std::optional<std::size_t> samples;
    std::optional<std::uint32_t> fragment;
    std::string one_key_sql;
    std::vector<std::size_t> key;
  };

  Relation add(Definition definition, const Relation& like);
  [[nodiscard]] std::optional<std::string> on_a_sample(std::size_t id,
                                                       const std::string& sample_clause) const;
  Relation exchange(const Relation& from, Route route, const std::string& routing_column = {});
  std::string expand(const std::string& sql, Fragment& fragment, std::vector<Fragment>& fragments);
  std::uint32_t emit(Exchange& exchange, std::vector<Fragment>& fragments);

  std::vector<Definition> definitions_;
  std::vector<Exchange> exchanges_;
};

/// For a relation whose rows stay in the tasks of `from`, with its key in the same columns.
inline Relation with_key_of(const Relation& from, Relation relation) {
  relation.key = from.key;
  relation.hashed_as = from.hashed_as;
  return relation;
}

/// The same relation, but computed by one task.
inline Relation in_one_task(Relation relation) {
  relation.spread = Spread::single;
  return relation;
}

}  // namespace shoal::sql
