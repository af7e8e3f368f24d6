// JSON Lines. DuckDB would drop a key or round a number that its sample had not shown, so it is given the
// whole table to settle the columns on.

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "tables/text_files.hpp"

namespace shoal::tables {
namespace {

class JsonSource final : public Source {
 public:
  explicit JsonSource(const Setup& setup) : Source(setup), files_(setup) {}

  void settle(const Lesson& /*learnt*/) override {
    const auto all = read_json({},
                               "sample_size = -1, maximum_sample_files = -1, field_appearance_threshold = 0, "
                               "map_inference_threshold = -1");
    if (rows_ == 0)
      fail(Fault::invalid, "the table {} has no rows, so its columns are unknown", quote(table_.name));
    try {
      settled_.columns = session_.connection.describe(all);
    } catch (const Error& error) {
      diagnose(error, {});
      throw;
    }
    const auto stated = stated_types(session_.connection, table_, settled_.columns);
    for (std::size_t i = 0; i < stated.size(); ++i) {
      if (!stated[i].empty()) settled_.columns[i].type = stated[i];
    }
    settled_.rows = static_cast<double>(rows_);
  }

  std::string scan(Share share) override {
    std::vector<std::string> columns;
    for (const auto& [name, type] : settled_.columns)
      columns.push_back(sql_text(name) + ": " + sql_text(type));
    return read_json(share, fmt::format("columns = {{{}}}", listed(columns)));
  }

  std::optional<Lesson> diagnose(const Error& error, Share share) override {
    const std::string message = error.what();
    const auto named = message.find('"' + path_ + '"');
    if (path_.empty() || named == std::string::npos) return {};
    // Its line numbers are not those of the user's file, and not always right.
    const auto is_bad = [&](const TextFile&, std::string_view row) {
      return !row.starts_with('{') || !row.ends_with('}') || row == first_invalid_;
    };
    const auto invalid = session_.connection.ask(fmt::format(
        "SELECT line FROM read_csv({}, auto_detect = false, header = false, delim = chr(1), quote = '', "
        "columns = {{'line': 'VARCHAR'}}) WHERE NOT json_valid(line) LIMIT 1",
        sql_text(path_)));
    if (!invalid.empty()) first_invalid_ = invalid[0][0];
    fail(Fault::invalid, "{}: each line must be a JSON object that fits the columns; {}",
         files_.locate(share, is_bad),
         message.substr(std::min(message.find(": ", named), message.size() - 2) + 2));
  }

  void require_unchanged(Share /*share*/) override {}

 private:
  std::string read_json(Share share, const std::string& options) {
    const int scratch = session_.add_scratch();
    path_ = path_of(scratch);
    rows_ = 0;
    std::size_t longest = mib;
    RowBlocks copy([&](std::string_view rows) {
      rows_ += std::ranges::count(rows, '\n');
      longest = std::max(longest, rows.size());
      write_all(scratch, rows, "cannot spill a table");
      return true;
    });
    files_.for_each(share, [&](TextFile& file) { return file.feed(copy), true; });
    return fmt::format(
        "SELECT * FROM read_json({}, format = 'newline_delimited', records = 'true', dateformat = 'iso', "
        "timestampformat = 'iso', maximum_object_size = {}, {})",
        sql_text(path_), longest, options);
  }

  TextFiles files_;
  std::string path_;
  std::uint64_t rows_ = 0;
  std::string first_invalid_;
};

}  // namespace

std::unique_ptr<Source> make_json_source(const Source::Setup& setup) {
  return std::make_unique<JsonSource>(setup);
}

}  // namespace shoal::tables
