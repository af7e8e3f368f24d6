#include "sql/preview.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "files/permissions.hpp"
#include "job/implied_queries.hpp"
#include "sql/planner.hpp"
#include "sql/statement.hpp"
#include "tables/columns.hpp"

namespace shoal::sql {
namespace {

constexpr std::uint64_t preview_memory_bytes = gib;

/// Each block input is a query's result with no rows.
class EmptyResults final : public tables::Surroundings {
 public:
  void add(const tables::Schema& columns) { schemas_.push_back(tables::encode_schema(columns)); }

 private:
  void read(std::uint32_t input, std::uint32_t /*partition*/, tables::Share /*producers*/,
            const Take& take) override {
    take(0, {schemas_.at(input)});
  }
  std::uint32_t producers(std::uint32_t /*input*/) override { return 1; }
  std::uint64_t bytes(std::uint32_t /*input*/) override { return 0; }
  Fd open_scratch() override { return open_unnamed_file(open_temporary_folder().get()); }

  std::vector<std::string> schemas_;
};

/// Tasks may run under another account, or after a stage that makes the files.
bool can_see_files(const job::Stage& stage, const job::Query& query) {
  try {
    for (const auto& table : query.tables) {
      if (table.from_stage()) continue;
      if (!stage.after.empty()) return false;
      files::require_readable(table.input);
    }
  } catch (const Error&) {
    return false;
  }
  return true;
}

bool can_see_tables(const job::Stage& stage, const job::Query& query) {
  return std::ranges::none_of(query.tables, &job::Table::from_stage) && can_see_files(stage, query);
}

/// Finds the columns of queries' results, through any number of queries before them.
class ResultColumns {
 public:
  /// `surveys` is as for `describe_query`.
  ResultColumns(const job::Plan& plan, bool surveys) : plan_(plan), surveys_(surveys) {}

  void note(const job::Stage& last, std::optional<tables::Schema> columns) {
    known_[&last] = std::move(columns);
  }

  /// Nothing unless the stage gives a query's result, and all of its tables can be seen. Throws if the query
  /// is wrong.
  std::optional<tables::Schema> of(Engine& engine, const job::Stage& last) {
    if (!known_.contains(&last)) known_.emplace(&last, describe(engine, last));
    return known_.at(&last);
  }

 private:
  std::optional<tables::Schema> describe(Engine& engine, const job::Stage& last) {
    const job::QueryStep* step = job::query_of(last);
    if (step == nullptr || !step->gives_result()) return {};
    const job::Stage& planning = plan_.stages[*last.refined_by];
    if (!can_see_files(planning, step->query)) return {};
    const auto& inputs = std::get<std::vector<job::BlockInput>>(std::get<job::Chain>(planning.work).source);
    EmptyResults results;
    for (std::size_t input = 0; const job::Table& table : step->query.tables) {
      if (!table.from_stage()) continue;
      if (table.input.format != job::Table::typed) return {};
      const auto columns = of(engine, plan_.stages[inputs[input++].stage]);
      if (!columns) return {};
      results.add(*columns);
    }
    return describe_query({engine, step->query, results, preview_memory_bytes}, surveys_);
  }

  const job::Plan& plan_;
  bool surveys_;
  std::map<const job::Stage*, std::optional<tables::Schema>> known_;
};

/// An earlier query is planned again if a late row of CSV changes a type, which may make this one right.
void check_against_results(Engine& engine, const job::Stage& last, ResultColumns& sampled,
                           ResultColumns& surveyed) {
  try {
    sampled.of(engine, last);
  } catch (const Error& error) {
    if (!blames_types(error)) throw;
    sampled.note(last, surveyed.of(engine, last));
  }
}

/// Loading DuckDB can take longer than the job, so it is not asked about a query that only passes on a
/// stage's rows or Parquet files, unless something about those looks wrong.
bool is_plainly_right(const job::Stage& stage, const job::Query& query) {
  if (query.text != job::copying_query || query.tables.size() != 1 || query.tables[0].name != "input")
    return false;
  return !can_see_tables(stage, query) || tables::looks_like_parquet(query.tables[0]);
}

/// Returns the explanation, and the columns of the result.
std::pair<std::vector<std::string>, tables::Schema> preview(Engine& engine, job::Query query, bool explains) {
  EmptyResults surroundings;
  std::vector<std::string> lines;
  const auto has_split = [](const job::Table& table) {
    return table.input.split.rule != files::Split::Rule::automatic;
  };
  if (query.tasks == 0 && !query.per_partition && std::ranges::none_of(query.tables, has_split)) {
    query.tasks = explains ? 2 : 1;
    lines.emplace_back(
        "on one worker, or for a small input, run the query as one DuckDB; otherwise, as here for 2 tasks:");
  }
  const QueryPlan plan = plan_query({engine, query, surroundings, preview_memory_bytes}, {});
  std::ranges::copy(explain(plan, query), std::back_inserter(lines));
  return {lines, plan.fragments.back().columns};
}

}  // namespace

bool starts_with_its_check(const job::Plan& plan) {
  const auto plans_query = [](const job::Stage& stage) {
    return job::query_of(stage) != nullptr && job::query_of(stage)->plans();
  };
  const auto waits_for_another = [&](const job::Stage& stage) {
    return std::holds_alternative<job::Discard>(stage.work) ||
           (!plans_query(stage) && (!stage.after.empty() || !job::sources_of(stage).empty()));
  };
  return !plan.stages.empty() && plans_query(plan.stages[0]) &&
         std::ranges::all_of(std::span(plan.stages).subspan(1), waits_for_another);
}

void preview_queries(job::Plan& plan, bool explains) {
  std::optional<Engine> engine;
  ResultColumns sampled(plan, false);
  ResultColumns surveyed(plan, true);
  for (job::Stage& last : plan.stages) {
    const job::QueryStep* step = job::query_of(last);
    if (step == nullptr || !step->gives_result()) continue;
    const job::Stage& stage = plan.stages[*last.refined_by];
    if (!explains && is_plainly_right(stage, step->query)) continue;
    if (!engine) engine.emplace(tables::Database::Limits{.memory_bytes = preview_memory_bytes});
    auto& explanation = std::get<job::Chain>(last.work).query->query.explanation;
    try {
      if (can_see_tables(stage, step->query)) {
        auto [lines, columns] = preview(*engine, step->query, explains);
        explanation = std::move(lines);
        sampled.note(last, std::move(columns));
        continue;
      }
      check_against_results(*engine, last, sampled, surveyed);
      tables::Connection connection(engine->database);
      read_statement(connection, step->query);
      explanation = {"run the query as its planning decides, once its tables can be seen"};
    } catch (const Error& error) {
      fail(Fault::invalid, "stage {}: {}", quote(stage.name.substr(0, stage.name.rfind(".plan"))),
           error.what());
    }
  }
}

}  // namespace shoal::sql
