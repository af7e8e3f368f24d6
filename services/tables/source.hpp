#pragma once

#include <functional>
#include <memory>

#include "base/ids.hpp"
#include "job/query.hpp"
#include "shoal/format.hpp"
#include "tables/block_table.hpp"
#include "tables/spellings.hpp"

/// A query's inputs, as tables that DuckDB can scan.
namespace shoal::tables {

/// One of `count` contiguous parts of a table.
struct Share {
  TaskIndex index = 0;
  std::uint32_t count = 1;
};

/// What a task can reach besides users' files.
class Surroundings {
 public:
  /// Returns false to stop the reading.
  using Take = std::function<bool(TaskIndex producer, const Block& block)>;

  virtual ~Surroundings() = default;

  /// Gives one partition of a share of a block input's producers, in their order.
  virtual void read(std::uint32_t input, std::uint32_t partition, Share producers, const Take& take) = 0;
  virtual std::uint32_t producers(std::uint32_t input) = 0;
  virtual std::uint64_t bytes(std::uint32_t input) = 0;
  virtual Fd open_scratch() = 0;
};

/// A connection, and what its scans need while it lasts.
class Session {
  // These outlive the connection, whose threads may still be scanning when a query is abandoned.
  std::uint64_t free_bytes_;
  std::vector<std::shared_ptr<BlockTable>> block_tables_;
  std::vector<Fd> scratch_files_;

 public:
  /// Up to `room_bytes` of blocks stay in memory.
  Session(Database& database, Options parameters, Surroundings& its_surroundings, std::uint64_t room_bytes);

  BlockTable& add_block_table(Schema schema);
  int add_scratch();
  [[nodiscard]] std::function<Fd()> scratch_opener() const;

  Connection connection;
  Surroundings& surroundings;
};

/// What a scan found out about a text table, beyond the sample that its query was planned on.
struct Lesson {
  std::vector<Spellings> spellings;  ///< For each column; or empty.
};

/// What the planning decides about a table, once for all tasks.
struct Settled {
  std::string format;
  std::string listing;  ///< Empty for a stage's output.
  std::uint64_t bytes = 0;
  /// How many tasks it would have on its own: one for each split, or for each producer.
  std::uint32_t natural_tasks = 1;
  double rows = 0;  ///< An estimate.
  Schema columns;

  // For CSV.
  std::vector<Spellings> spellings;
  char delimiter = ',';

  /// For lines: the query has no use for one that lacks this text, which has no line feed.
  std::string required_text;
  /// For Parquet: all of its files have one schema.
  bool files_alike = false;
};

/// Each kind reads one family of formats.
class Source {
 public:
  struct Setup {
    Session& session;
    const job::Table& table;
    std::uint32_t block_input;  ///< If the table is a stage's output.
    Settled& settled;
    bool per_partition = false;
  };

  explicit Source(const Setup& setup)
      : session_(setup.session),
        table_(setup.table),
        block_input_(setup.block_input),
        settled_(setup.settled) {}
  virtual ~Source() = default;

  /// Fills in the rest of `settled`. Its `rows` may be too few until `refine_rows`.
  virtual void settle(const Lesson& learnt) = 0;
  /// It must be called before the table is divided.
  virtual void refine_rows() {}

  /// A query for a share of the rows, in their order.
  virtual std::string scan(Share share) = 0;

  /// Looks into the failure of a query that used `scan(share)`. Returns a lesson if the query should be
  /// planned again, throws a better error if the table is at fault, and otherwise returns nothing.
  virtual std::optional<Lesson> diagnose(const Error& /*error*/, Share /*share*/) { return {}; }

  /// What all of the table shows, if that could change the type of a column that the text may name.
  virtual std::optional<Lesson> look_further(const std::string& /*query_text*/) { return {}; }

  /// A line for each column that the text may name, and that is text only for some odd values. It says where
  /// the first of them is.
  virtual std::string explain_text_columns(const std::string& /*query_text*/) { return {}; }

  /// If the table is stored in the order of a column of integers that has no NULL, and a filter on it can
  /// skip parts of the files: the least value in each such part. Otherwise empty.
  virtual std::vector<std::int64_t> ordered_starts(std::size_t /*column*/) { return {}; }

  /// For files that DuckDB reads itself: throws if one has changed since it was listed.
  virtual void require_unchanged(Share /*share*/) {}

 protected:
  [[nodiscard]] FieldReaders& field_readers() const { return *session_.connection.context().field_readers; }
  /// For a table that is the output of a stage.
  void read_stage_records(Share share, Sink& sink) const;

  Session& session_;
  const job::Table& table_;
  std::uint32_t block_input_;
  Settled& settled_;
};

/// TSV and the lines of `count` are of this family too.
bool is_csv(std::string_view format);

/// Fills in the format, the listing and the size. `cluster_cores` and `goal` are as for `files::list_input`.
void list_table(const Source::Setup& setup, const files::SplitGoal& goal, std::uint32_t cluster_cores);

/// For a table that is listed.
std::unique_ptr<Source> make_source(const Source::Setup& setup);

std::unique_ptr<Source> make_csv_source(const Source::Setup& setup);
std::unique_ptr<Source> make_json_source(const Source::Setup& setup);
std::unique_ptr<Source> make_line_source(const Source::Setup& setup);
std::unique_ptr<Source> make_parquet_source(const Source::Setup& setup);
std::unique_ptr<Source> make_record_source(const Source::Setup& setup);
std::unique_ptr<Source> make_typed_source(const Source::Setup& setup);

/// True if the table's files can be listed and end as Parquet does, and it states nothing that Parquet has no
/// use for. It does not load DuckDB.
bool looks_like_parquet(const job::Table& table);

/// For listing: the built-in formats, and `parquet`, whose files only DuckDB reads.
const FormatRegistry& table_formats();

/// The table's input, with what SQL assumes where the user has stated nothing.
files::Input input_of(const job::Table& table, const std::string& format);
files::Input input_of(const Source::Setup& setup);

/// Empty if it is not stated.
std::string option_of(const Options& options, std::string_view name);

/// For each column, the type that `types` gives it, as DuckDB spells that; or empty.
std::vector<std::string> stated_types(Connection& connection, const job::Table& table, const Schema& columns);

/// An expression for whether a value comes back the same from a cast to another type.
std::string survives_cast(const std::string& value, const std::string& own_type,
                          const std::string& other_type);

/// A path as DuckDB must be given it, which would otherwise take it for a pattern or a URL.
std::string sql_path(std::string_view path);

}  // namespace shoal::tables
