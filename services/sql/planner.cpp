#include "sql/planner.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "sql/distribute.hpp"
#include "sql/names.hpp"
#include "sql/required_text.hpp"
#include "sql/statement.hpp"

namespace shoal::sql {
namespace {

using tables::folded;

/// A core is through with less than this in the time that it takes to hand it the work.
constexpr double least_values_a_task = 1e6;
/// What a task takes at once stays near this, so that a lost one costs little and its part may fit in memory.
constexpr std::uint64_t most_bytes_a_task = 256 * mib;
/// A task holds all that it sorts, and fresh memory is slow.
constexpr std::uint64_t most_sorted_bytes_a_task = 64 * mib;

/// For less, starting DuckDB in more executors takes longer than one thread's scan.
constexpr std::uint64_t least_streamed_bytes = 64 * mib;
/// The same for lines of which only those with some text reach DuckDB.
constexpr std::uint64_t least_searched_bytes = 256 * mib;
/// To divide a query, DuckDB parses and binds each of its expressions about ten times more. That takes as
/// long as a scan of so many values.
constexpr double values_an_expression = 1e5;

class Planner {
 public:
  Planner(const Task& task, ClusterShape cluster, Lessons lessons)
      : task_(task),
        query_(task.query),
        cluster_(cluster),
        lessons_(std::move(lessons)),
        session_(task.engine.database, query_.parameters, task.surroundings, 0),
        statement_(read_statement(session_.connection, query_)) {}

  QueryPlan run() && {
    settle_tables();
    const auto columns = describe_result();
    for (const auto& [index, source] : sources_) {
      if (plan_.tables[index].format == "lines")
        plan_.tables[index].required_text = required_text(statement_.tree, query_.tables[index].name);
    }
    streams_ = streams_much_text();
    // One task with all of a worker's cores needs no better estimate.
    if (choose_tasks().first != 1 || worthwhile_cores() < cluster_.cores || lessons_.windows_in_steps) {
      for (const auto& [index, source] : sources_) source->refine_rows();
    }
    const auto [tasks, reason] = choose_tasks();
    plan_.tasks = tasks;
    plan_.windows_in_steps = lessons_.windows_in_steps;
    plan_.cores = std::clamp<std::uint32_t>(worthwhile_cores(), 1, cluster_.largest_worker_cores);
    if (query_.per_partition) {
      plan_.cores = 1;
      plan_.fragments = {
          as_it_stands(columns, "run the query on the task's own share, as per_partition says")};
    } else if (tasks == 1 && !lessons_.windows_in_steps) {
      plan_.fragments = {as_it_stands(columns, "run the query as one DuckDB, since " + reason)};
    } else {
      plan_distributed(columns);
    }
    return std::move(plan_);
  }

  tables::Schema describe(bool surveys) && {
    settle_tables();
    for (const auto& [index, source] : sources_) {
      if (surveys) look_further(index, tables::listed(names_of(plan_.tables[index].columns)));
    }
    return describe_result();
  }

 private:
  void settle_tables() {
    const auto text = folded(statement_.text);
    plan_.tables.resize(query_.tables.size());
    for (std::uint32_t index = 0; index < query_.tables.size(); ++index) {
      const auto& name = query_.tables[index].name;
      if (text.find(folded(name)) == std::string::npos && name.find('"') == std::string::npos) continue;
      const auto setup = task_.setup_for(index, session_, plan_.tables[index]);
      tables::list_table(setup, {.tasks = query_.tasks, .for_command = query_.per_partition}, cluster_.cores);
      sources_[index] = tables::make_source(setup);
      settle(index);
    }
  }

  void settle(std::uint32_t table) {
    sources_[table]->settle(lessons_.by_table[table]);
    session_.connection.create_view(query_.tables[table].name,
                                    tables::empty_table(session_.connection, plan_.tables[table].columns));
  }

  void look_further(std::uint32_t table, const std::string& text) {
    const auto lesson = sources_[table]->look_further(text);
    if (!lesson) return;
    lessons_.by_table[table] = *lesson;
    settle(table);
  }

  /// DuckDB's message, with what only Shoal knows about the tables.
  std::string explained(const Error& error) {
    std::string message = error.what();
    if (blames_types(error)) {
      for (const auto& [index, source] : sources_) message += source->explain_text_columns(statement_.text);
    }
    std::vector<std::string> names;
    names.reserve(query_.tables.size());
    for (const job::Table& table : query_.tables) names.push_back(quote(table.name));
    // It would suggest one of its own catalog's.
    static const RE2 unknown_table(R"(^(Catalog Error: Table with name .*)(\nDid you mean .*)?)");
    std::string first_line, suggestion;
    if (!RE2::PartialMatch(message, unknown_table, &first_line, &suggestion)) return message;
    return message.replace(first_line.size(), suggestion.size(),
                           names.empty()
                               ? "\nThe query has no tables; name one as an input, or with --table NAME=PATH."
                               : "\nThe query's tables are: " + tables::listed(names));
  }

  tables::Schema describe_result() {
    if (!query_.sort_key.empty() || !query_.hash_key.empty()) {
      const auto names = names_of(plan_.tables[0].columns);
      for (const auto* key : {&query_.hash_key, &query_.sort_key}) {
        for (const auto& name : *key) {
          if (std::ranges::count(names, folded(name), folded) == 0)
            fail(Fault::invalid, R"("key" names {}, which is no column{})", quote(name),
                 suggest(name, names));
        }
      }
      std::vector<std::string> orders;
      std::ranges::transform(query_.sort_key, std::back_inserter(orders), tables::sql_name);
      if (!orders.empty()) statement_.text += " ORDER BY " + tables::listed(orders);
      if (query_.hash_key.empty()) statement_.tree = parse(session_.connection, statement_.text);
    }
    try {
      return session_.connection.describe(statement_.text);
    } catch (const Error& error) {
      // The types may be only the sample's, and a table's name may be put together by the query.
      for (std::uint32_t index = 0; index < query_.tables.size(); ++index) {
        if (!sources_.contains(index)) {
          session_.connection.create_view(query_.tables[index].name,
                                          "SELECT error('a table must be named in the query')");
        } else if (blames_types(error)) {
          look_further(index, statement_.text);
        }
      }
    }
    try {
      return session_.connection.describe(statement_.text);
    } catch (const Error& error) {
      throw Error(error.fault(), explained(error));
    }
  }

  [[nodiscard]] double scanned_values() const {
    double values = 0;
    for (const auto& table : plan_.tables) {
      values += table.format == "parquet" ? table.rows * static_cast<double>(table.columns.size())
                                          : static_cast<double>(table.bytes);
    }
    return values;
  }

  [[nodiscard]] std::uint32_t worthwhile_cores() const {
    // A query such as `FROM range(…)` has no input to tell by.
    if (sources_.empty()) return cluster_.largest_worker_cores;
    return static_cast<std::uint32_t>(
        std::min<double>(std::ceil(scanned_values() / least_values_a_task), cluster_.cores));
  }

  /// Whether it only filters, projects and sorts a large table of text. One DuckDB would keep the order of
  /// such rows by giving them one thread, and would hold several times their size to sort them.
  bool streams_much_text() {
    if (sources_.size() != 1 || query_.in_one_piece) return false;
    const tables::Settled& table = plan_.tables[sources_.begin()->first];
    const auto least_bytes = table.required_text.empty() ? least_streamed_bytes : least_searched_bytes;
    if ((!tables::is_csv(table.format) && table.format != "lines") || table.bytes < least_bytes ||
        table.natural_tasks == 1)
      return false;
    Json& node = statement_.tree;
    const auto looks_at_other_rows = [&](Json& each) {
      return class_of(each) == "WINDOW" || class_of(each) == "SUBQUERY" || functions_.calls_aggregate(each);
    };
    const auto sorts = [](const Json& modifier) { return modifier["type"] == "ORDER_MODIFIER"; };
    return node["type"] == "SELECT_NODE" && is_base_table(node["from_table"]) &&
           node["cte_map"]["map"].empty() && std::ranges::all_of(node["modifiers"], sorts) &&
           node["group_expressions"].empty() && node["aggregate_handling"] == "STANDARD_HANDLING" &&
           !any_expression(node, looks_at_other_rows);
  }

  /// With the reason, if it is one task.
  [[nodiscard]] std::pair<std::uint32_t, std::string> choose_tasks() const {
    if (query_.tasks != 0) return {query_.tasks, "one task is stated"};
    std::uint32_t stated_splits = 0;
    std::uint64_t bytes = 0;
    for (const auto& [index, source] : sources_) {
      const job::Table& table = query_.tables[index];
      bytes += plan_.tables[index].bytes;
      if (table.input.split.rule != files::Split::Rule::automatic ||
          (query_.per_partition && !table.broadcast))
        stated_splits = std::max(stated_splits, plan_.tables[index].natural_tasks);
    }
    if (stated_splits != 0 || query_.per_partition)
      return {
          query_.per_partition ? std::max(stated_splits, 1U) : std::min(stated_splits, job::max_query_tasks),
          "its input is one split"};
    const auto one_task_cores = streams_ ? 1 : cluster_.largest_worker_cores;
    if (2 * one_task_cores > cluster_.cores) return {1, "one worker has most of the cores"};
    const auto cores = worthwhile_cores();
    if (sources_.empty() || cores < 2 * one_task_cores) return {1, "its input is small"};
    if (scanned_values() < values_an_expression * static_cast<double>(statement_.expressions))
      return {1, "its input is small for so many expressions"};
    const bool sorts = streams_ && !statement_.tree["modifiers"].empty();
    const auto share_bytes =
        std::min(sorts ? most_sorted_bytes_a_task : most_bytes_a_task, task_.memory_bytes / 2);
    const auto tasks = round_up(divide_up(bytes, share_bytes), cores);
    return {static_cast<std::uint32_t>(std::min<std::uint64_t>(tasks, job::max_query_tasks)), {}};
  }

  [[nodiscard]] Fragment as_it_stands(const tables::Schema& columns, std::string note) const {
    Fragment fragment{.sql = statement_.text,
                      .columns = columns,
                      .split = query_.per_partition,
                      .round = job::query_rounds + 1,
                      .notes = {std::move(note)}};
    for (const auto& [index, source] : sources_) {
      const job::Table& table = query_.tables[index];
      fragment.reads.push_back({table.name,
                                fragment.split && !table.broadcast ? Read::Kind::share : Read::Kind::whole,
                                index, false});
    }
    return fragment;
  }

  void plan_distributed(const tables::Schema& columns) {
    const auto ordered_starts = [&](std::uint32_t table, std::size_t column) {
      return sources_[table]->ordered_starts(column);
    };
    Workbench bench({session_.connection, functions_, plan_.tables, ordered_starts, plan_.tasks,
                     task_.memory_bytes, lessons_.windows_in_steps});
    std::string reason;
    try {
      plan_.fragments = distribute(bench, query_, statement_.tree, columns);
      return;
    } catch (const Unprovable& problem) {
      reason = problem.what();
    } catch (const Error& error) {
      reason = error.what();
    }
    plan_.fragments = {as_it_stands(columns, "run the query as one DuckDB, since " + reason)};
  }

  const Task& task_;
  const job::Query& query_;
  ClusterShape cluster_;
  Lessons lessons_;
  tables::Session session_;
  Functions functions_{session_.connection, task_.engine.function_catalog};
  Statement statement_;
  QueryPlan plan_;
  bool streams_ = false;
  /// For the tables that the query names.
  std::map<std::uint32_t, std::unique_ptr<tables::Source>> sources_;
};

}  // namespace

QueryPlan plan_query(const Task& task, ClusterShape cluster, Lessons lessons) {
  return Planner(task, cluster, std::move(lessons)).run();
}

tables::Schema describe_query(const Task& task, bool surveys) {
  return Planner(task, {}, {}).describe(surveys);
}

bool blames_types(const Error& error) {
  const std::string_view message = error.what();
  return message.starts_with("Binder") && message.find("explicit") != std::string_view::npos;
}

}  // namespace shoal::sql
