// Lines as the column `line`, read where they lie.

#include "base/error.hpp"
#include "base/text.hpp"
#include "records/cursor.hpp"
#include "records/scan.hpp"
#include "tables/padded_text.hpp"
#include "tables/scan.hpp"
#include "tables/text_rows.hpp"

namespace shoal::tables {
namespace {

/// Moves the lines that hold a text to the block's front, and drops the others.
void keep_lines_with(std::string_view text, TextRows::Block& block) {
  const auto find_text = records::scanner().find_text;
  std::size_t kept_bytes = 0;
  std::string_view rest = block.rows;
  for (std::size_t found = 0; (found = find_text(rest, text)) != std::string_view::npos;) {
    const auto start = records::whole_record_bytes(rest.substr(0, found), {});
    const auto end = rest.find('\n', found) + 1;
    std::memmove(block.buffer.data() + kept_bytes, &rest[start], end - start);
    kept_bytes += end - start;
    rest.remove_prefix(end);
  }
  block.rows = {block.buffer.data(), kept_bytes};
}

/// One thread's part in a pass.
class LineCursor {
 public:
  /// `vector` is the chunk's for the lines, unless the query only counts them.
  LineCursor(TextRows::Reader& reader, std::string_view required_text, std::optional<idx_t> vector)
      : reader_(reader), required_text_(required_text), vector_(vector) {}

  std::size_t fill(duckdb_data_chunk out) {
    while (next_line_ + 1 >= starts_.size()) {
      if (!take_block()) return 0;
    }
    const auto count = std::min(vector_rows, starts_.size() - 1 - next_line_);
    const auto starts = std::span(starts_).subspan(std::exchange(next_line_, next_line_ + count), count + 1);
    if (!vector_) return count;

    // The vector must own its texts. It gets them as one, which costs far less than a call for each.
    auto* const vector = DUCKDB(data_chunk_get_vector)(out, *vector_);
    auto* const texts = static_cast<duckdb_string_t*>(DUCKDB(vector_get_data)(vector));
    const char* const rows = block_.buffer.data();
    assign_text(vector, 0, {rows + starts.front(), rows + starts.back()});
    const char* const copy = text_of(texts[0]).begin();
    for (std::size_t row = 0; row < count; ++row)
      set_text(texts[row], {rows + starts[row], rows + starts[row + 1] - 1},
               copy + (starts[row] - starts[0]));
    return count;
  }

 private:
  bool take_block() {
    if (!reader_.read(block_)) return false;
    if (vector_ && !records::is_padded_utf8(block_.rows)) throw BadRow({}, "a line is not UTF-8");
    if (!required_text_.empty()) keep_lines_with(required_text_, block_);
    next_line_ = 0;
    starts_.assign(1, 0);
    const auto find_bytes = records::scanner().find_bytes;
    records::Offsets line_feeds;
    for (std::size_t at = 0; at < block_.rows.size(); at += records::window_bytes) {
      const auto count = find_bytes(block_.rows.substr(at, records::window_bytes), '\n', line_feeds);
      for (const auto offset : std::span(line_feeds).first(count)) starts_.push_back(at + offset + 1);
    }
    return true;
  }

  TextRows::Reader& reader_;
  std::string_view required_text_;
  std::optional<idx_t> vector_;
  TextRows::Block block_;
  std::vector<std::uint32_t> starts_;  ///< Of the block's lines, and then its end.
  std::size_t next_line_ = 0;
};

class LineScan final : public Scan {
 public:
  LineScan(TextRows its_rows, std::string required_text)
      : rows(std::move(its_rows)), required_text_(std::move(required_text)) {}

  using Scan::offer;

  TextRows rows;

 private:
  [[nodiscard]] Pass start(Wanted wanted) const override {
    const auto found = std::ranges::find(wanted, 0U);
    const auto vector = found == wanted.end() ? std::nullopt : std::optional<idx_t>(found - wanted.begin());
    return [this, vector, reader = std::make_shared<TextRows::Reader>(rows)] {
      return std::bind_front(&LineCursor::fill,
                             std::make_shared<LineCursor>(*reader, required_text_, vector));
    };
  }

  std::string required_text_;
};

class LineSource final : public Source {
 public:
  using Source::Source;

  void settle(const Lesson& /*learnt*/) override {
    constexpr double usual_line_bytes = 50;
    settled_.columns = {{"line", "VARCHAR"}};
    settled_.rows = static_cast<double>(settled_.bytes) / usual_line_bytes;
  }

  std::string scan(Share share) override {
    scan_ = std::make_shared<LineScan>(TextRows(input_of(table_, settled_.format), session_.scratch_opener()),
                                       settled_.required_text);
    TextRows& rows = scan_->rows;
    if (table_.from_stage()) {
      RowBlocks copy([&](std::string_view lines) { return rows.add_rows(lines), true; });
      read_stage_records(share, copy);
    } else {
      text_files().for_each(share, [&](TextFile& file) { return rows.add_file(file), true; });
    }
    return scan_->offer(session_.connection, settled_.columns,
                        {.rows = settled_.rows / share.count, .shared_bytes = rows.bytes()});
  }

  std::optional<Lesson> diagnose(const Error& /*error*/, Share share) override {
    try {
      scan_->throw_failure();
    } catch (const BadRow&) {
      if (!table_.from_stage()) text_files().require_utf8(share);
      fail(Fault::invalid, "the table {} has a line that is not UTF-8", quote(table_.name));
    }
    return {};
  }

 private:
  [[nodiscard]] TextFiles text_files() const { return TextFiles({session_, table_, block_input_, settled_}); }

  std::shared_ptr<LineScan> scan_;
};

}  // namespace

std::unique_ptr<Source> make_line_source(const Source::Setup& setup) {
  return std::make_unique<LineSource>(setup);
}

}  // namespace shoal::tables
