#include "sql/query_plan.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <set>

#include "base/text.hpp"

namespace shoal::tables {

// A plan is journalled, and may be read by a later version that knows more keys.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Column, name, type)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Settled, format, listing, bytes, rows, columns, spellings,
                                                delimiter, required_text, files_alike)

}  // namespace shoal::tables

namespace shoal::sql {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Read, view, kind, index, numbered, column, bounds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Fragment, sql, reads, columns, split, route, round,
                                                first_partition, one_key_sql, key, keyed_sql)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(QueryPlan, tasks, windows_in_steps, tables, fragments)

namespace {

std::string read_in_words(const Read& read, const QueryPlan& plan, const job::Query& query) {
  if (read.kind == Read::Kind::exchange) return fmt::format("part {}", read.index + 1);
  const auto table = quote(query.tables[read.index].name);
  if (read.kind == Read::Kind::whole) return "all of " + table;
  if (read.kind == Read::Kind::share) return "a share of " + table;
  return fmt::format("a range of {} by {}", table, quote(plan.tables[read.index].columns[read.column].name));
}

}  // namespace

std::string relation_name(std::size_t id) { return fmt::format("{}{}", relation_prefix, id); }

std::string replace_relations(std::string_view sql,
                              const std::function<std::string(std::size_t)>& replacement) {
  const std::string start = fmt::format("\"{}", relation_prefix);
  std::string result;
  for (std::size_t at = 0; (at = sql.find(start)) != std::string_view::npos;) {
    const auto end = sql.find('"', at + 1);
    result += sql.substr(0, at);
    result += replacement(std::stoul(std::string(sql.substr(at + start.size(), end - at - start.size()))));
    sql.remove_prefix(end + 1);
  }
  return result.append(sql);
}

std::string encode(const QueryPlan& plan) {
  std::string bytes;
  nlohmann::json::to_cbor(plan, bytes);
  return bytes;
}

QueryPlan decode_plan(std::string_view bytes) { return nlohmann::json::from_cbor(bytes); }

std::string encode_lesson(std::uint32_t table, const tables::Lesson& lesson) {
  return nlohmann::json{table, lesson.spellings}.dump() + '\n';
}

Lessons decode_lessons(std::string_view bytes) {
  Lessons lessons;
  for (std::size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos;
       bytes.remove_prefix(end + 1)) {
    if (bytes.starts_with(window_lesson)) {
      lessons.windows_in_steps = true;
      continue;
    }
    const auto each = nlohmann::json::parse(bytes.substr(0, end));
    auto& spellings = lessons.by_table[each.at(0)].spellings;
    spellings.resize(std::max(spellings.size(), each.at(1).size()), tables::all_spellings);
    for (std::size_t i = 0; i < each[1].size(); ++i) spellings[i] &= each[1][i].get<tables::Spellings>();
  }
  return lessons;
}

std::vector<StepSize> step_sizes(const QueryPlan& plan, const job::Query& query) {
  std::vector<StepSize> sizes(job::query_rounds + 1);
  for (const Fragment& fragment : plan.fragments) {
    StepSize& size = sizes[fragment.round - 1];
    size.tasks = std::max(size.tasks, fragment.split ? plan.tasks : 1);
    size.partitions = fragment.first_partition + (fragment.route == Route::everyone ? 1 : plan.tasks);
    size.cores = size.tasks == 1 ? plan.cores : 1;
  }
  // Stated tasks are honoured, even if all but the first have nothing to give.
  if (query.tasks > 1 && !query.in_one_piece) sizes.back() = {.tasks = query.tasks};
  return sizes;
}

std::vector<std::string> explain(const QueryPlan& plan, const job::Query& query) {
  constexpr std::array routes{"send each row to the task of its hash",
                              "send each row to the task of its range", "keep the rows",
                              "keep the rows for any task that needs them", "give the result"};
  std::vector<std::string> lines;
  for (std::size_t number = 1; const Fragment& fragment : plan.fragments) {
    lines.push_back(fmt::format("part {}, in {}:", number++,
                                fragment.split ? fmt::format("each of {} tasks", plan.tasks) : "one task"));
    std::set<std::string> reads;
    for (const Read& read : fragment.reads) reads.insert(read_in_words(read, plan, query));
    if (!reads.empty()) lines.push_back(fmt::format("  read {}", fmt::join(reads, ", ")));
    for (const auto& note : fragment.notes) lines.push_back("  " + note);
    lines.push_back(fmt::format("  {}", routes.at(raw(fragment.route))));
  }
  return lines;
}

}  // namespace shoal::sql
