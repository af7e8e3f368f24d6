#include "sql/steps.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/units.hpp"
#include "executor/query.hpp"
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

class FragmentRun {
 public:
  FragmentRun(const Task& task, QueryPlan& plan, const Fragment& fragment, TaskIndex index)
      : task_(task),
        plan_(plan),
        fragment_(fragment),
        index_(index),
        session_(task.engine.database, task.query.parameters, task.surroundings, task.memory_bytes / 4) {}

  void run(Sink& sink, Partitions* partitions) {
    for (const Read& read : fragment_.reads) {
      auto scan = read.kind == Read::Kind::exchange ? receive(plan_.fragments[read.index]) : scan_table(read);
      if (read.numbered) {
        relations_[read.view] = '(' + scan + ')';
      } else {
        session_.connection.create_view(read.view, scan);
      }
    }
    // Views would be bound once more each, and a Parquet file's footer read with them.
    sql_ = relations_.empty() ? fragment_.sql : replace_relations(fragment_.sql, [&](std::size_t id) {
      return relations_.at(relation_name(id));
    });
    try {
      deliver(sink, partitions);
    } catch (const Error& error) {
      for (const auto& [table, share, source] : scans_) {
        source->require_unchanged(share);
        if (const auto lesson = source->diagnose(error, share))
          throw executor::Replan(error.what(), encode_lesson(table, *lesson));
      }
      // DuckDB's own advice is about settings that a query cannot change.
      const std::string_view message = error.what();
      if (!message.starts_with("Out of Memory")) throw;
      fail(Fault::failed, R"({}; state more "tasks", or more memory in "resources")",
           message.substr(0, message.find('\n')));
    }
    for (const auto& scan : scans_) scan.source->require_unchanged(scan.share);
  }

 private:
  struct Scan {
    std::uint32_t table = 0;
    tables::Share share;
    std::unique_ptr<tables::Source> source;
  };

  std::string scan_table(const Read& read) {
    tables::Settled& settled = plan_.tables[read.index];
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
    return table.scan();
  }

  void deliver(Sink& sink, Partitions* partitions) {
    const Route route = fragment_.route;
    if (route == Route::result && task_.query.result != job::Query::Result::typed)
      return write_result(session_, sql_, fragment_.columns, task_.query.result, sink);
    if (route == Route::result && index_ == 0)
      partitions->put_message(0, tables::encode_schema(fragment_.columns));

    const bool deals = route == Route::hash || route == Route::range;
    const auto bounds = route == Route::range ? range_bounds() : std::vector<std::string>();
    const auto last_column = fragment_.columns.size();
    Scatter scatter(session_.connection, fragment_.columns, *partitions,
                    fragment_.first_partition + (route == Route::keep ? index_ : 0), deals ? plan_.tasks : 1);
    session_.connection.stream(sql_, [&](duckdb_data_chunk chunk, std::size_t rows) {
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
  std::string sql_;
};

}  // namespace

void run_step(const Task& task, QueryPlan& plan, std::uint32_t step, TaskIndex index, Sink& sink,
              Partitions* partitions) {
  for (const Fragment& fragment : plan.fragments) {
    if (fragment.round != step) continue;
    if (fragment.split || index == 0) {
      FragmentRun(task, plan, fragment, index).run(sink, partitions);
    } else if (fragment.route == Route::result && task.query.result == job::Query::Result::parquet) {
      // An empty file is no Parquet file.
      FragmentRun(task, plan, {.sql = tables::empty_table(fragment.columns), .columns = fragment.columns},
                  index)
          .run(sink, partitions);
    }
  }
}

}  // namespace shoal::sql
