#include "sql/steps.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/units.hpp"
#include "executor/query.hpp"
#include "records/batch_format.hpp"
#include "sql/column_result.hpp"
#include "sql/results.hpp"

namespace shoal::sql {
namespace {

/// Deals rows to consecutive partitions, in blocks.
class Scatter {
 public:
  Scatter(tables::Connection& connection, const tables::Schema& columns, Partitions& out, std::uint32_t first,
          std::uint32_t count)
      : storage_(tables::storage_of(connection, columns)), rows_(count) {
    const auto block_bytes = std::clamp<std::size_t>(8 * mib / count, 4 * kib, 256 * kib);
    for (auto partition = first; partition < first + count; ++partition)
      packers_.emplace_back(storage_, block_bytes, [&out, partition](std::string_view payload) {
        out.put_message(partition, payload);
      });
  }

  template <class Target>
  void add(duckdb_data_chunk chunk, std::size_t rows, Target target_of) {
    for (std::uint32_t row = 0; row < rows; ++row) rows_[target_of(row)].push_back(row);
    for (std::size_t target = 0; target < rows_.size(); ++target) {
      packers_[target].add(chunk, rows_[target]);
      rows_[target].clear();
    }
  }

  void flush() {
    for (auto& packer : packers_) packer.flush();
  }

 private:
  std::vector<tables::Storage> storage_;
  std::vector<tables::RowPacker> packers_;
  std::vector<std::vector<std::uint32_t>> rows_;
};

bool has_long_columns(const QueryPlan& plan) {
  const auto is_long = [](const tables::Settled& table) { return table.bytes > table.columns.size() * mib; };
  // A query such as `FROM range(…)` has no input to tell by.
  return plan.tables.empty() || std::ranges::any_of(plan.tables, is_long);
}

class FragmentRun {
 public:
  FragmentRun(const Task& task, QueryPlan& plan, const Fragment& fragment, TaskIndex index)
      : task_(task),
        plan_(plan),
        fragment_(fragment),
        index_(index),
        session_(task.engine.database, task.query.parameters, task.surroundings, task.memory_bytes / 4) {}

  void run(Sink& sink, Partitions* partitions) {
    const bool is_long = has_long_columns(plan_);
    task_.engine.database.expect_long_columns(is_long);
    // DuckDB would compute 10 MiB of the result ahead, which leaves the cache before it is read.
    if (is_long) session_.connection.run("SET streaming_buffer_size = '1MiB'");
    for (const Read& read : fragment_.reads) {
      auto scan = read.kind == Read::Kind::exchange ? receive(plan_.fragments[read.index]) : scan_table(read);
      if (read.numbered) {
        relations_[read.view] = '(' + scan + ')';
      } else {
        session_.connection.create_view(read.view, scan);
      }
    }
    // What a task makes of no rows cannot change the answer. An empty file is no Parquet file, though.
    const bool writes_parquet =
        fragment_.route == Route::result && task_.query.result == job::Query::Result::parquet;
    if (index_ != 0 && !has_own_rows_ && !writes_parquet && !task_.query.per_partition) return;
    try {
      if (fragment_.sql.empty()) {
        deliver(tables::empty_table(session_.connection, fragment_.columns), sink, partitions);
      } else if (fragment_.one_key_sql.empty()) {
        deliver(fragment_.sql, sink, partitions);
      } else {
        deliver_with_keys_apart(sink, partitions);
      }
    } catch (const Error& error) {
      for (const auto& [table, share, source] : scans_) {
        source->require_unchanged(share);
        if (const auto lesson = source->diagnose(error, share))
          throw executor::Replan(error.what(), encode_lesson(table, *lesson));
      }
      const std::string_view message = error.what();
      // DuckDB stops spilling at nine tenths of the room that the disk had.
      if (message.find("failed to offload") != std::string_view::npos)
        fail(Fault::failed, "cannot spill the query's data to the worker's folder: No space left on device");
      if (message.starts_with("Out of Memory")) blame_memory(message.substr(0, message.find('\n')));
      throw tables::without_query_text(error);
    }
    for (const auto& scan : scans_) scan.source->require_unchanged(scan.share);
  }

 private:
  struct Scan {
    std::uint32_t table = 0;
    tables::Share share;
    std::unique_ptr<tables::Source> source;
  };

  /// DuckDB's own advice is about settings that a query cannot change.
  [[noreturn]] void blame_memory(std::string_view message) const {
    static const RE2 window(R"((?i)\)\s*OVER\b)");
    if (!RE2::PartialMatch(fragment_.sql, window))
      fail(Fault::failed, R"({}; state more "tasks", or more memory in "resources")", message);
    const auto advice = fmt::format(
        "{}; a window needs memory for its largest partition, as one with DISTINCT or a quantile does, and "
        R"(more tasks do not divide that; state more memory in "resources")",
        message);
    if (plan_.windows_in_steps || task_.query.per_partition) throw Error(Fault::failed, advice);
    throw executor::Replan(advice, std::string(window_lesson));
  }

  std::string scan_table(const Read& read) {
    tables::Settled& settled = plan_.tables[read.index];
    has_own_rows_ = has_own_rows_ || read.kind != Read::Kind::whole;
    const auto share = read.kind == Read::Kind::share ? tables::Share{index_, plan_.tasks} : tables::Share{};
    scans_.push_back(
        {read.index, share, tables::make_source(task_.setup_for(read.index, session_, settled))});
    auto scan = scans_.back().source->scan(share);
    if (read.numbered) scan = tables::select_from(scan, settled.columns.size(), "*");
    if (read.kind != Read::Kind::slice) return scan;
    // A table is sliced only by a column that has no NULL.
    return fmt::format(
        "{} WHERE {} AND {}", scan,
        index_ == 0 ? "true" : fmt::format("c{} >= {}", read.column, read.bounds[index_ - 1]),
        index_ == read.bounds.size() ? "true" : fmt::format("c{} < {}", read.column, read.bounds[index_]));
  }

  std::string receive(const Fragment& from) {
    tables::BlockTable& table = session_.add_block_table(from.columns);
    const auto input = task_.block_inputs_before(task_.query.tables.size()) + from.round - 1;
    const auto partition = from.first_partition + (from.route == Route::everyone ? 0 : index_);
    task_.surroundings.read(input, partition, {},
                            [&](TaskIndex, const Block& block) { return table.add(block), true; });
    received_bytes_ += table.bytes();
    has_own_rows_ = has_own_rows_ || (from.route != Route::everyone && table.bytes() != 0);
    return table.scan();
  }

  /// A sample finds the keys whose rows would take much of the memory. The answer does not depend on it.
  void deliver_with_keys_apart(Sink& sink, Partitions* partitions) {
    const auto large_bytes = task_.memory_bytes / 2;
    if (received_bytes_ <= large_bytes) return deliver(fragment_.sql, sink, partitions);
    std::string& relation = relations_.begin()->second;
    const std::string all = relation;
    std::vector<std::string> key;
    std::vector<std::string> matches;
    for (const auto column : fragment_.key) {
      key.push_back(fmt::format("c{}", column));
      matches.push_back(fmt::format("r.c{0} IS NOT DISTINCT FROM large.c{0}", column));
    }
    session_.connection.run(fmt::format(
        "CREATE TEMP TABLE large AS WITH sample AS MATERIALIZED (SELECT {0} FROM {1} USING SAMPLE "
        "reservoir(16384 ROWS) REPEATABLE (1)) SELECT {0}, row_number() OVER (ORDER BY {0}) AS number FROM "
        "sample GROUP BY {0} HAVING count(*) > greatest((SELECT count(*) FROM sample) * {2} / {3}, 8)",
        tables::listed(key), all, large_bytes, received_bytes_));
    const auto deliver_part = [&](const std::string& sql, std::string_view join, std::string_view filter) {
      relation = fmt::format("(FROM {} AS r {} JOIN (FROM large WHERE {}) AS large ON {})", all, join, filter,
                             fmt::join(matches, " AND "));
      deliver(sql, sink, partitions);
    };
    deliver_part(fragment_.sql, "ANTI", "true");
    for (const auto& row : session_.connection.ask("SELECT number::VARCHAR FROM large"))
      deliver_part(fragment_.one_key_sql, "SEMI", "number = " + row[0]);
  }

  /// Views would be bound once more each, and a Parquet file's footer read with them.
  [[nodiscard]] std::string with_scans(const std::string& sql) const {
    if (relations_.empty()) return sql;
    return replace_relations(sql, [&](std::size_t id) { return relations_.at(relation_name(id)); });
  }

  void deliver(const std::string& with_names, Sink& sink, Partitions* partitions) {
    using enum job::Query::Result;
    const auto sql = with_scans(with_names);
    const auto format = task_.query.result;
    const Route route = fragment_.route;
    if (route == Route::result && sink.format() == records::column_batches)
      return write_column_batches(session_.connection, sql, fragment_.columns, *partitions);
    if (!fragment_.keyed_sql.empty() && format != typed && format != parquet) {
      return write_sorted_result(session_, with_scans(fragment_.keyed_sql), fragment_.columns, format,
                                 task_.memory_bytes / 2, sink);
    }
    if (route == Route::result && format != typed)
      return write_result(session_, sql, fragment_.columns, format, sink);
    if (route == Route::result && index_ == 0)
      partitions->put_message(0, tables::encode_schema(fragment_.columns));

    const bool deals = route == Route::hash || route == Route::range;
    const auto bounds = route == Route::range ? range_bounds() : std::vector<std::string>();
    const auto last_column = fragment_.columns.size();
    Scatter scatter(session_.connection, fragment_.columns, *partitions,
                    fragment_.first_partition + (route == Route::keep ? index_ : 0), deals ? plan_.tasks : 1);
    session_.connection.stream(sql, [&](duckdb_data_chunk chunk, std::size_t rows) {
      if (route == Route::hash) {
        // Mixed again, since DuckDB's own tables would be lopsided if a task's hashes shared some bits.
        scatter.add(chunk, rows,
                    [hashes = tables::Values<std::uint64_t>(chunk, last_column), tasks = plan_.tasks](
                        std::size_t row) { return (hashes[row] * 0x9E3779B97F4A7C15 >> 32) * tasks >> 32; });
      } else if (route == Route::range) {
        scatter.add(chunk, rows, [&bounds, keys = tables::Texts(chunk, last_column)](std::size_t row) {
          return std::ranges::upper_bound(bounds, tables::text_of(keys[row]), std::less{}) - bounds.begin();
        });
      } else {
        scatter.add(chunk, rows, [](std::size_t) { return 0; });
      }
      return true;
    });
    scatter.flush();
  }

  /// Every task has the same samples, and so finds the same bounds.
  std::vector<std::string> range_bounds() {
    const auto samples = session_.connection.ask(
        fmt::format("FROM {} ORDER BY 1", relations_.at(fragment_.reads.front().view)));
    std::vector<std::string> bounds;
    for (std::size_t task = 1; task < plan_.tasks && !samples.empty(); ++task)
      bounds.push_back(samples[samples.size() * task / plan_.tasks][0]);
    return bounds;
  }

  const Task& task_;
  QueryPlan& plan_;
  const Fragment& fragment_;
  TaskIndex index_;
  tables::Session session_;
  std::vector<Scan> scans_;
  std::map<std::string, std::string> relations_;
  std::uint64_t received_bytes_ = 0;
  bool has_own_rows_ = false;  ///< It may have some that not every task reads.
};

}  // namespace

void run_step(const Task& task, QueryPlan& plan, std::uint32_t step, TaskIndex index, Sink& sink,
              Partitions* partitions) {
  for (const Fragment& fragment : plan.fragments) {
    if (fragment.round != step) continue;
    task.engine.database.expect_result_columns(fragment.columns.size());
    if (fragment.split || index == 0) {
      FragmentRun(task, plan, fragment, index).run(sink, partitions);
    } else if (fragment.route == Route::result && task.query.result == job::Query::Result::parquet) {
      // An empty file is no Parquet file.
      FragmentRun(task, plan, {.columns = fragment.columns}, index).run(sink, partitions);
    }
  }
}

}  // namespace shoal::sql
