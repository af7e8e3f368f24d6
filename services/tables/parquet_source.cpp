// A share of a Parquet file is a range of its rows, from which DuckDB tells the row groups to read.

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "files/file_list.hpp"
#include "files/input_file.hpp"
#include "tables/parquet_files.hpp"
#include "tables/source.hpp"

namespace shoal::tables {
namespace {

class ParquetSource final : public Source {
 public:
  explicit ParquetSource(const Setup& setup) : Source(setup), list_(settled_.listing) {}
  /// Cap'n Proto's destructors may throw, though a reader's does not.
  ~ParquetSource() noexcept override = default;

  void settle(const Lesson& /*learnt*/) override {
    if (list_.size() == 0)
      fail(Fault::invalid, "the table {} has no files, so its columns are unknown", quote(table_.name));
    try {
      auto paths = all_paths();
      settled_.files_alike = have_one_schema(session_.connection, paths);
      if (settled_.files_alike) paths.resize(1);
      settled_.columns = session_.connection.describe("FROM " + read_parquet(paths));
    } catch (const Error& error) {
      throw without_query_text(error);
    }
    constexpr double large_value_bytes = 8;
    settled_.rows = static_cast<double>(settled_.bytes) / large_value_bytes /
                    static_cast<double>(settled_.columns.size());
  }

  void refine_rows() override { settled_.rows = static_cast<double>(count_rows(all_paths())); }

  std::string scan(Share share) override {
    list_.deal_among(share.count);
    const auto part = list_.deal().share(share.index);
    std::vector<std::string> scans;
    std::vector<std::string> whole_files;
    const auto end_whole_files = [&] {
      if (!whole_files.empty()) scans.push_back(as_settled(std::exchange(whole_files, {})));
    };
    const auto [first, end] = list_.files_in(part);
    for (auto i = first; i < end; ++i) {
      const auto file = list_[i];
      const auto size = file.stamp.size_bytes;
      auto range = files::range_in(file, part, size);
      if (hides_row_numbers()) range.end = range.begin == 0 ? size : range.begin;
      if (range.begin == 0 && range.end == size) {
        whole_files.push_back(sql_path(file.path));
      } else if (range.begin != range.end) {
        end_whole_files();
        // DuckDB 2.0 fails internally where it fetches a top-k's other columns by row number, and a filter
        // has that number too.
        session_.connection.run("SET SESSION late_materialization_max_rows = 0");
        const std::vector path{sql_path(file.path)};
        const auto rows = list_.size() == 1 ? static_cast<std::uint64_t>(settled_.rows) : count_rows(path);
        const auto row_at = [rows, size](std::uint64_t offset) {
          return static_cast<std::uint64_t>(static_cast<__uint128_t>(rows) * offset / size);
        };
        scans.push_back(fmt::format("{} WHERE file_row_number >= {} AND file_row_number < {}",
                                    as_settled(path), row_at(range.begin), row_at(range.end)));
      }
    }
    end_whole_files();
    return scans.empty() ? empty_table(session_.connection, settled_.columns)
                         : fmt::to_string(fmt::join(scans, " UNION ALL "));
  }

  void require_unchanged(Share share) override {
    list_.deal_among(share.count);
    const auto [first, end] = list_.files_in(list_.deal().share(share.index));
    for (auto i = first; i < end; ++i) files::InputFile(list_[i].path, list_[i].stamp).require_unchanged(0);
  }

  std::vector<std::int64_t> ordered_starts(std::size_t column) override {
    const auto [known, is_new] = ordered_starts_.try_emplace(column);
    if (!is_new) return known->second;
    const auto paths = all_paths();
    const auto groups = session_.connection.ask(fmt::format(
        "SELECT stats_min_value, stats_max_value, stats_null_count::VARCHAR, row_group_num_rows::VARCHAR "
        "FROM parquet_metadata([{}]) WHERE path_in_schema = {} AND row_group_num_rows > 0 ORDER BY "
        "TRY_CAST(stats_min_value AS BIGINT)",
        listed(paths), sql_text(settled_.columns[column].name)));
    std::vector<std::int64_t> starts;
    std::int64_t last = std::numeric_limits<std::int64_t>::min();
    std::uint64_t rows = 0;
    for (const auto& group : groups) {
      const auto least = read_integer(group[0]);
      const auto most = read_integer(group[1]);
      if (!least || !most || *least < last || group[2] != "0") return {};
      starts.push_back(*least);
      last = *most;
      rows += std::stoull(group[3]);
    }
    // In a file that lacks the column, it is NULL.
    return known->second = static_cast<double>(rows) == settled_.rows ? starts : std::vector<std::int64_t>();
  }

 private:
  [[nodiscard]] std::vector<std::string> all_paths() const {
    std::vector<std::string> paths;
    paths.reserve(list_.size());
    for (std::uint32_t i = 0; i < list_.size(); ++i) paths.push_back(sql_path(list_[i].path));
    return paths;
  }

  [[nodiscard]] bool hides_row_numbers() const {
    return std::ranges::count(settled_.columns, "file_row_number",
                              [](auto& column) { return folded(column.name); }) != 0;
  }

  std::uint64_t count_rows(const std::vector<std::string>& paths) {
    const auto query =
        fmt::format("SELECT sum(num_rows)::VARCHAR FROM parquet_file_metadata([{}])", listed(paths));
    return std::stoull(session_.connection.ask(query)[0][0]);
  }

  std::string as_settled(const std::vector<std::string>& paths) {
    return settled_.files_alike ? "SELECT * FROM " + read_parquet(paths, /*alike=*/true)
                                : read_parquet_as(session_.connection, paths, settled_.columns);
  }

  files::FileList list_;
  std::map<std::size_t, std::vector<std::int64_t>> ordered_starts_;
};

}  // namespace

std::unique_ptr<Source> make_parquet_source(const Source::Setup& setup) {
  return std::make_unique<ParquetSource>(setup);
}

}  // namespace shoal::tables
