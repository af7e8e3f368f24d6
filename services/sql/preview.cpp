#include "sql/preview.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "files/permissions.hpp"
#include "sql/planner.hpp"

namespace shoal::sql {
namespace {

constexpr std::uint64_t preview_memory_bytes = gib;

class NoStages final : public tables::Surroundings {
  void read(std::uint32_t /*input*/, std::uint32_t /*partition*/, tables::Share /*producers*/,
            const Take& /*take*/) override {}
  std::uint32_t producers(std::uint32_t /*input*/) override { return 1; }
  std::uint64_t bytes(std::uint32_t /*input*/) override { return 0; }
  Fd open_scratch() override { return open_unnamed_file(open_temporary_folder().get()); }
};

/// Tasks may run under another account, or after a stage that makes the files.
bool can_see_tables(const job::Stage& stage, const job::Query& query) {
  if (!stage.after.empty() || std::ranges::any_of(query.tables, &job::Table::from_stage)) return false;
  try {
    for (const auto& table : query.tables) files::require_readable(table.input);
  } catch (const Error&) {
    return false;
  }
  return true;
}

std::vector<std::string> preview(Engine& engine, job::Query query, bool explains) {
  NoStages surroundings;
  std::vector<std::string> lines;
  const auto has_split = [](const job::Table& table) {
    return table.input.split.rule != files::Split::Rule::automatic;
  };
  if (query.tasks == 0 && !query.per_partition && std::ranges::none_of(query.tables, has_split)) {
    query.tasks = explains ? 2 : 1;
    lines.emplace_back(
        "on one worker, or for a small input, run the query as one DuckDB; otherwise, as here for 2 tasks:");
  }
  std::ranges::copy(explain(plan_query({engine, query, surroundings, preview_memory_bytes}, {}), query),
                    std::back_inserter(lines));
  return lines;
}

}  // namespace

void preview_queries(job::Plan& plan, bool explains) {
  std::optional<Engine> engine;
  for (job::Stage& last : plan.stages) {
    const job::QueryStep* step = job::query_of(last);
    if (step == nullptr || !step->gives_result()) continue;
    if (!engine) engine.emplace(tables::Database::Limits{.memory_bytes = preview_memory_bytes});
    const job::Stage& stage = plan.stages[*last.refined_by];
    auto& explanation = std::get<job::Chain>(last.work).query->query.explanation;
    try {
      if (can_see_tables(stage, step->query)) {
        explanation = preview(*engine, step->query, explains);
        continue;
      }
      tables::Connection connection(engine->database);
      check_syntax(connection, step->query);
      explanation = {"run the query as its planning decides, once its tables can be seen"};
    } catch (const Error& error) {
      fail(Fault::invalid, "stage {}: {}", quote(stage.name.substr(0, stage.name.rfind(".plan"))),
           error.what());
    }
  }
}

}  // namespace shoal::sql
