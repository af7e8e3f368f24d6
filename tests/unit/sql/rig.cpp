#include "rig.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "executor/query.hpp"
#include "sql/steps.hpp"

namespace shoal::sql {
namespace {

constexpr std::uint64_t duckdb_memory_bytes = 1024 * mib;
constexpr int most_plannings = 8;

/// As in an executor, it lasts from query to query. It is never closed, since DuckDB's thread-local state is
/// gone by then.
Engine& warm_engine() {
  static Engine& engine = *new Engine({.memory_bytes = duckdb_memory_bytes});
  return engine;
}

/// Keeps the blocks of each round, for the later ones.
class Exchanges final : public tables::Surroundings, public Partitions {
 public:
  Exchanges() : Partitions(RecordFormat{}) {}

  void begin_step(const StepSize& size) {
    rounds_.push_back({.tasks = size.tasks, .sent = Sent(size.partitions)});
  }
  void begin_task(TaskIndex index) { producer_ = index; }

  void read(std::uint32_t input, std::uint32_t partition, tables::Share share, const Take& take) override {
    const auto [first, end] = share_of(producers(input), share.index, share.count);
    for (const auto& [producer, block] : rounds_.at(input).sent.at(partition)) {
      if (producer >= first && producer < end && !take(producer, block)) return;
    }
  }
  std::uint32_t producers(std::uint32_t input) override { return rounds_.at(input).tasks; }
  std::uint64_t bytes(std::uint32_t input) override { return rounds_.at(input).bytes; }
  Fd open_scratch() override { return open_unnamed_file(AT_FDCWD); }

  [[nodiscard]] std::uint32_t count() const override { return rounds_.back().sent.size(); }
  void put_message(std::uint32_t partition, std::string_view payload) override {
    // Cap'n Proto reads whole words where they lie.
    const auto words = std::make_shared<std::vector<std::uint64_t>>(payload.size() / 8 + 1);
    auto* copy = static_cast<char*>(std::memcpy(words->data(), payload.data(), payload.size()));
    rounds_.back().sent.at(partition).emplace_back(producer_, Block{{copy, payload.size()}, words});
    rounds_.back().bytes += payload.size();
  }
  void put(Records /*records*/) override { throw std::logic_error("a query sends only messages"); }
  void scatter(Records records, std::span<const std::uint32_t> /*targets*/) override { put(records); }

 private:
  /// By partition, and then by producer.
  using Sent = std::vector<std::vector<std::pair<TaskIndex, Block>>>;
  struct Round {
    std::uint32_t tasks = 0;
    std::uint64_t bytes = 0;
    Sent sent;
  };

  std::vector<Round> rounds_;
  TaskIndex producer_ = 0;
};

class LineSink final : public Sink {
 public:
  explicit LineSink(Lines& lines) : Sink({}), lines_(lines) {}

  void put(Records records) override {
    for (const auto record : records) std::ranges::replace(lines_.emplace_back(record), '\0', '\n');
  }

 private:
  Lines& lines_;
};

/// Returns what its tasks have learnt, if the plan does not fit the data.
std::string run_plan(const job::Query& query, std::uint64_t memory_bytes, Outcome& outcome) {
  Exchanges exchanges;
  const Task task{warm_engine(), query, exchanges, memory_bytes};
  // Tasks know only what survives the encoding.
  QueryPlan plan = decode_plan(encode(outcome.plan));
  LineSink sink(outcome.rows);
  for (std::uint32_t step = 1; const StepSize& size : step_sizes(outcome.plan, query)) {
    exchanges.begin_step(size);
    outcome.rows_by_task.clear();
    std::string lessons;
    for (TaskIndex index = 0; index < size.tasks; ++index) {
      exchanges.begin_task(index);
      const auto before = outcome.rows.size();
      try {
        run_step(task, plan, step, index, sink, &exchanges);
      } catch (const executor::Replan& replan) {
        lessons += replan.lesson;
      }
      outcome.rows_by_task.push_back(outcome.rows.size() - before);
    }
    if (!lessons.empty()) return lessons;
    ++step;
  }
  return {};
}

Outcome planned(const job::Query& query, std::uint64_t memory_bytes, ClusterShape cluster,
                std::string_view lessons) {
  Exchanges none;
  Outcome outcome{plan_query({warm_engine(), query, none, memory_bytes}, cluster, decode_lessons(lessons))};
  for (const auto& line : explain(outcome.plan, query)) outcome.explanation += line + '\n';
  return outcome;
}

job::Query with_text(job::Query query, const std::string& sql, std::uint32_t tasks) {
  query.text = sql;
  query.tasks = tasks;
  return query;
}

std::string csv_field(std::string_view text) {
  if (!text.empty() && text.find_first_of(",\"\r\n") == std::string_view::npos) return std::string(text);
  std::string field = "\"";
  for (const char byte : text) field.append(byte == '"' ? 2 : 1, byte);
  return field + '"';
}

}  // namespace

Rig::Rig() : database_({.memory_bytes = duckdb_memory_bytes}), connection_(database_) {}

void Rig::add_parquet(const std::string& name, const std::string& sql) {
  const auto path = name + ".parquet";
  connection_.run(fmt::format("COPY ({}) TO '{}' (ROW_GROUP_SIZE 2048)", sql, path));
  connection_.create_view(name, fmt::format("FROM read_parquet('{}')", path));
  query.tables.push_back({name, {.patterns = {path}}});
}

job::Table& Rig::add_text(const std::string& file, std::string_view text) {
  test::write_text(file, text);
  if (query.tables.empty() || query.tables.back().name != "t") query.tables.push_back({"t"});
  auto& patterns = query.tables.back().input.patterns;
  if (std::ranges::count(patterns, file) == 0) patterns.push_back(file);
  return query.tables.back();
}

std::string Rig::explain(const std::string& sql, std::uint32_t tasks) const {
  return planned(with_text(query, sql, tasks), memory_bytes, cluster, known_lessons).explanation;
}

Outcome Rig::run(const std::string& sql, std::uint32_t tasks) const {
  const auto stated = with_text(query, sql, tasks);
  if (!warm_engine().database.set_limits({cluster.largest_worker_cores, duckdb_memory_bytes}))
    throw std::logic_error("DuckDB refuses its limits");
  std::string lessons = known_lessons;
  for (int plannings = 1; plannings <= most_plannings; ++plannings) {
    Outcome outcome = planned(stated, memory_bytes, cluster, lessons);
    outcome.plannings = plannings;
    const auto learnt = run_plan(stated, memory_bytes, outcome);
    if (learnt.empty()) return outcome;
    lessons += learnt;
  }
  throw std::logic_error("the query is planned again and again");
}

Lines Rig::reference(const std::string& sql) {
  Lines rows;
  // `ask` gives NULL as an empty text, so every value gets a mark before it.
  for (const auto& values :
       connection_.ask(fmt::format("SELECT '=' || COLUMNS(*)::VARCHAR FROM ({})", sql))) {
    std::string& row = rows.emplace_back();
    for (const std::string_view value : values)
      row += (value.empty() ? "" : csv_field(value.substr(1))) + ',';
    row.pop_back();
    // Such a row would be taken for a blank one.
    const bool all_null = std::ranges::all_of(values, &std::string::empty);
    if (all_null || std::ranges::count(values, "=") == std::ssize(values))
      row = "\"\"" + std::string(values.size() - 1, ',');
  }
  return rows;
}

Lines sorted(Lines lines) {
  std::ranges::sort(lines);
  return lines;
}

std::string first_difference(const Lines& actual, const Lines& expected) {
  if (actual == expected) return {};
  const auto [one, other] = std::ranges::mismatch(actual, expected);
  return fmt::format("row {} of {} is [{}], and of {} expected [{}]", one - actual.begin(), actual.size(),
                     one == actual.end() ? "missing" : *one, expected.size(),
                     other == expected.end() ? "none" : *other);
}

}  // namespace shoal::sql
