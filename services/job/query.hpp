#pragma once

#include <string>
#include <vector>

#include "files/spec.hpp"

namespace shoal::job {

/// One of a query's inputs.
struct Table {
  /// The format of another query's result.
  static constexpr std::string_view typed = "table";
  /// That of `key<TAB>value` lines, such as `count` gives.
  static constexpr std::string_view pairs = "pairs";

  std::string name;
  /// With no patterns, it says how to read the output of a stage.
  files::Input input;
  /// How to understand the fields of text: `date_format`, `decimal`, `encoding` and `null`.
  Options values;
  /// SQL types by column. `*` stands for all others.
  Options types;
  /// Under `per_partition`, every task sees all of it.
  bool broadcast = false;

  [[nodiscard]] bool from_stage() const { return input.patterns.empty(); }

  bool operator==(const Table&) const = default;
};

struct Query {
  /// `msg::Query::Result` has the same values.
  enum class Result { typed, csv, tsv, jsonl, parquet };

  std::string text;
  Options parameters;
  /// Those that come from stages are the first block inputs of each step, in this order.
  std::vector<Table> tables;
  std::uint32_t tasks = 0;  ///< 0 if not stated.
  bool per_partition = false;
  Result result = Result::csv;
  /// The result comes from one task, as a Parquet file must.
  bool in_one_piece = false;
  /// If not empty, rows that agree in these columns end in one task.
  std::vector<std::string> hash_key;
  /// Each task's rows are then sorted by these.
  std::vector<std::string> sort_key;
  /// How it would be distributed, if somebody has asked. It is no part of the stored plan.
  std::vector<std::string> explanation;

  bool operator==(const Query&) const = default;
};

/// A query can be planned only by a task that sees its data. So it gets a fixed run of physical stages: the
/// planning, this many rounds that exchange rows, and the result. The planning decides the others' widths,
/// and rounds that it has no use for are skipped.
inline constexpr std::uint32_t query_rounds = 12;
inline constexpr std::uint32_t max_query_tasks = 4096;

struct QueryStep {
  Query query;
  std::uint32_t number = 0;

  [[nodiscard]] bool plans() const { return number == 0; }
  [[nodiscard]] bool gives_result() const { return number > query_rounds; }
  [[nodiscard]] bool is_round() const { return !plans() && !gives_result(); }

  bool operator==(const QueryStep&) const = default;
};

}  // namespace shoal::job
