#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shoal/operator.hpp"
#include "shoal/options.hpp"

namespace shoal {

class Group;

/// One rank's share of an input. The shares follow one another in rank order, and some may be empty. An input
/// from a stage may state an `exchange` instead, such as `hash` or `broadcast`.
class Input {
 public:
  /// What the records stand for. It is the same on every rank.
  struct Shape {
    RecordFormat records;
    /// Set for a table: CSV, TSV, Parquet or a query's result. Each line is then a row whose fields this
    /// parts, and which may be quoted as in CSV, with `hidden_line_feed` for a line feed. The header is not
    /// among the rows.
    std::optional<char> delimiter;
    /// The names in a table's header. Empty if it has none.
    std::vector<std::string> columns;
    /// Set for a view or an array file. Blocks then hold these numbers, packed and as stored.
    std::optional<Element> element;
    /// How many of them make a row: all but the first dimension of an array, or what one tile shows. 0 if the
    /// input does not say.
    std::uint64_t row_length = 0;
  };

  using Take = std::function<void(const Block& block)>;

  virtual ~Input() = default;

  [[nodiscard]] virtual const Shape& shape() const = 0;

  /// For reserving room: exact for a view, a guess for other files, and 0 if nothing is known.
  [[nodiscard]] virtual std::uint64_t expected_bytes() const = 0;

  /// Passes the share to `take`, in order and uncopied. A block holds whole records, or whole rows of
  /// numbers. Each call starts at the beginning. `take` may use the group, but may not read an input.
  virtual void read(const Take& take) = 0;

  /// As `read`, for numbers whose row length the operator knows better. Throws if they end inside a row.
  virtual void read_rows(std::uint64_t row_length, const Take& take) = 0;

  /// Within `take`: fails the rank with the problem, and the file and line that `record` came from. `record`
  /// lies in the current block. The place is worked out only now, so good input pays nothing for it.
  [[noreturn]] virtual void reject(std::string_view record, std::string_view problem) = 0;
};

/// One task of a gang operator.
class GangTask {
 public:
  virtual ~GangTask() = default;

  /// All of the stage's tasks.
  [[nodiscard]] virtual Group& group() = 0;
  [[nodiscard]] virtual const Options& options() const = 0;
  /// The working memory to keep to.
  [[nodiscard]] virtual std::uint64_t memory_bytes() const = 0;

  /// Null for an optional input that the stage does not give.
  [[nodiscard]] virtual Input* find_input(std::string_view name) = 0;
  /// Throws where `find_input` gives null.
  [[nodiscard]] virtual Input& input(std::string_view name = "input") = 0;

  /// Adds a record, without its LF, to the rank's output. The stage's output is the ranks', in rank order.
  virtual void emit(std::string_view record) = 0;
  /// The same output, for whole batches, which must be padded. Shoal finishes it.
  [[nodiscard]] virtual Sink& output() = 0;

  /// Adds a line, without its LF, to the task's log.
  virtual void log(std::string_view line) = 0;

  /// A folder that all ranks see, and that only this stage of this job uses. The first call makes it. It
  /// keeps its files when the gang restarts on the same input, and is removed when the job ends.
  [[nodiscard]] virtual std::string checkpoint_folder() = 0;
};

/// An operator whose tasks run at the same time and talk to each other. A stage that names one is a gang,
/// with no need for `gang = true`. If a rank throws or dies, all are stopped, and a restart starts them all
/// again.
struct GangOperator {
  struct InputName {
    std::string name;
    bool required = true;
  };

  /// The keys of the stage's `inputs`. A stage with just `input` gives the first.
  std::vector<InputName> inputs{{"input"}};
  /// The keys of the stage's `options`. Any other is refused before the job runs.
  std::vector<std::string> options;
  /// If set, it is called before the job runs, and throws an `Error` if an option is missing or wrong.
  std::function<void(const Options& options)> check;

  RecordFormat output;
  /// Its records are `key<TAB>value`, which a query reads as two columns.
  bool gives_pairs = false;

  /// Runs once in each task.
  std::function<void(GangTask& task)> run;
};

/// Gang operators by the name that a job file gives as `operator`.
using GangRegistry = std::map<std::string, GangOperator, std::less<>>;

}  // namespace shoal
