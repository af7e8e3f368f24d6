#include "tables/csv_scan.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "base/utf8.hpp"
#include "files/formats.hpp"
#include "records/lanes.hpp"
#include "records/scan.hpp"
#include "tables/field_splitter.hpp"
#include "tables/table_function.hpp"

namespace shoal::tables {
namespace {

constexpr std::size_t copied_block_bytes = 256 * kib;

/// As where files were joined by `cat`.
std::size_t find_header(std::string_view rows, const std::string& header) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  for (std::size_t at = 0;; ++at) {
    const auto found = records::scanner().find_text(rows.substr(at), header);
    if (found == std::string_view::npos) return found;
    const auto before = rows.substr(0, at += found);
    if (before.empty() || before.ends_with('\n') || before.ends_with(byte_order_mark)) return at;
  }
}

/// A vector of text, to be filled.
struct TextColumn {
  duckdb_vector vector = nullptr;
  duckdb_string_t* texts = nullptr;  ///< Null if the query has no use for the column.

  /// An empty text is NULL.
  void set(std::size_t row, std::string_view padded) const {
    using records::Bytes16;
    if (padded.empty() || padded.size() > most_inlined_bytes) return set_by_call(row, padded);
    // DuckDB compares all of the inlined bytes.
    constexpr Bytes16 lanes{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const Bytes16 bytes = records::load<Bytes16>(padded) &
                          std::bit_cast<Bytes16>(lanes < static_cast<std::uint8_t>(padded.size()));
    texts[row].value.inlined.length = padded.size();
    std::memcpy(texts[row].value.inlined.inlined, &bytes, most_inlined_bytes);
  }

  [[gnu::noinline]] void set_by_call(std::size_t row, std::string_view text) const {
    if (text.empty()) return set_null(vector, row);
    DUCKDB(vector_assign_string_element_len)(vector, row, text.data(), text.size());
  }
};

}  // namespace

CsvScan::CsvScan(files::Input input, std::size_t columns, std::string null, std::function<Fd()> open_scratch)
    : input_(std::move(input)),
      columns_(columns),
      null_(std::move(null)),
      open_scratch_(std::move(open_scratch)) {}

void CsvScan::begin_layout(CsvLayout layout) {
  end_copied_block();
  layout_ = std::make_shared<CsvLayout>(std::move(layout));
}

void CsvScan::add_file(const TextFile& file) {
  end_copied_block();
  pieces_.push_back({layout_, std::string(file.file.path()), file.file.stamp(), file.stored_range});
  bytes_ += file.stored_range.end - file.stored_range.begin;
}

void CsvScan::add_rows(std::string_view rows) {
  if (last_rows_.size() >= copied_block_bytes) {
    end_copied_block();
    if (!scratch_) scratch_ = open_scratch_();
    write_all(scratch_.get(), last_rows_, "cannot spill a table");
    scratch_bytes_ += std::exchange(ended_bytes_, 0);
    last_rows_.clear();
  }
  last_rows_ += rows;
  bytes_ += rows.size();
}

void CsvScan::end_copied_block() {
  if (ended_bytes_ == last_rows_.size()) return;
  pieces_.push_back(
      {.layout = layout_, .range = {scratch_bytes_ + ended_bytes_, scratch_bytes_ + last_rows_.size()}});
  ended_bytes_ = last_rows_.size();
}

std::string CsvScan::query(Connection& connection, double estimated_rows) {
  end_copied_block();
  estimated_rows_ = estimated_rows;
  auto& scans = connection.context().csv_scans;
  scans.push_back(weak_from_this());
  return fmt::format("SELECT * FROM shoal_csv({})", scans.size() - 1);
}

void CsvScan::throw_failure() {
  const std::lock_guard lock(failure_mutex_);
  if (failure_) std::rethrow_exception(failure_);
}

/// One run of the table function `shoal_csv(NUMBER)`. Its threads take turns to read a block of rows, and
/// split their blocks side by side. DuckDB uses one thread where the order of the rows shows in the result.
class CsvPass {
 public:
  using Bound = std::shared_ptr<CsvScan>;

  struct Thread {
    records::Buffer buffer;
    std::string_view rows;
    const CsvLayout* layout = nullptr;
    bool is_utf8 = false;
    FieldSplitter splitter;
  };

  CsvPass(Bound scan, std::vector<idx_t> columns)
      : scan_(std::move(scan)),
        columns_(std::move(columns)),
        decoder_(scan_->input_, files::find_format(scan_->input_.format, built_in_formats()).second) {}

  static void bind(duckdb_bind_info info) {
    const auto& scans = static_cast<Database::Context*>(DUCKDB(bind_get_extra_info)(info))->csv_scans;
    const auto number = number_argument(info);
    const Bound scan = number < scans.size() ? scans[number].lock() : nullptr;
    if (!scan) return DUCKDB(bind_set_error)(info, "there are no such rows");
    const auto text = simple_type(DUCKDB_TYPE_VARCHAR);
    for (std::size_t i = 0; i < scan->columns_; ++i)
      DUCKDB(bind_add_result_column)(info, fmt::format("c{}", i).c_str(), text.get());
    DUCKDB(bind_set_cardinality)(info, static_cast<idx_t>(scan->estimated_rows_), false);
    DUCKDB(bind_set_bind_data)(info, new Bound(scan), delete_as<Bound>);
  }

  static void start(duckdb_init_info info) {
    const Bound& scan = *static_cast<const Bound*>(DUCKDB(init_get_bind_data)(info));
    DUCKDB(init_set_init_data)(info, new CsvPass(scan, wanted_columns(info)), delete_as<CsvPass>);
    allow_threads_for(info, scan->bytes_);
  }

  static void start_thread(duckdb_init_info info) {
    DUCKDB(init_set_init_data)(info, new Thread, delete_as<Thread>);
  }

  static void next(duckdb_function_info info, duckdb_data_chunk out) {
    auto& pass = *static_cast<CsvPass*>(DUCKDB(function_get_init_data)(info));
    const auto keep_failure = [&](const char* message) {
      const std::lock_guard lock(pass.scan_->failure_mutex_);
      if (!pass.scan_->failure_) pass.scan_->failure_ = std::current_exception();
      DUCKDB(function_set_error)(info, message);
    };
    try {
      pass.fill(*static_cast<Thread*>(DUCKDB(function_get_local_init_data)(info)), out);
    } catch (const BadRow& bad) {
      keep_failure(bad.problem.c_str());
    } catch (const std::exception& error) {
      keep_failure(error.what());
    }
  }

 private:
  void fill(Thread& thread, duckdb_data_chunk out) {
    std::size_t filled = 0;
    while (filled < vector_rows && (!thread.splitter.done() || take_block(thread)))
      filled += split_into(thread, out, filled);
    DUCKDB(data_chunk_set_size)(out, filled);
  }

  std::size_t split_into(Thread& thread, duckdb_data_chunk out, std::size_t first_row) const {
    std::vector<TextColumn> by_position(scan_->columns_);
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (columns_[i] >= by_position.size()) continue;
      auto* const vector = DUCKDB(data_chunk_get_vector)(out, i);
      by_position[thread.layout->positions[columns_[i]]] = {
          vector, static_cast<duckdb_string_t*>(DUCKDB(vector_get_data)(vector))};
    }
    const auto wants = [columns = by_position.data()](std::size_t position) {
      return columns[position].texts != nullptr;
    };
    const auto take = [first_row, columns = by_position.data(), null = std::string_view(scan_->null_)](
                          std::size_t row, std::size_t position, std::string_view field) {
      columns[position].set(first_row + row, field == null ? std::string_view() : field);
    };
    if (thread.is_utf8) return thread.splitter.split(vector_rows - first_row, wants, take);

    // Such bytes do no harm in a column that is not read.
    const auto offset = thread.splitter.offset();
    return thread.splitter.split(
        1, wants, [&](std::size_t row, std::size_t position, std::string_view field) {
          if (!is_utf8(field))
            throw BadRow{thread.splitter.row_at(offset), fmt::format("the row {}", not_utf8)};
          take(row, position, field);
        });
  }

  bool take_block(Thread& thread) {
    if (!read_block(thread)) return false;
    const CsvLayout& layout = *thread.layout;
    thread.is_utf8 = records::is_padded_utf8(thread.rows);
    thread.splitter.start(thread.rows, layout.dialect, scan_->columns_);
    if (layout.refused_header.empty()) return true;
    const auto header = find_header(thread.rows, layout.refused_header);
    if (header == std::string_view::npos) return true;
    throw BadRow{thread.splitter.row_at(header),
                 "the header stands here again; remove it, or state header = true if it is a row"};
  }

  bool read_block(Thread& thread) {
    const std::lock_guard lock(reading_);
    thread.rows = {};
    // After a failure the decoder is in no state to go on, so the end is assumed until the reading succeeds.
    auto index = std::exchange(next_piece_, scan_->pieces_.size());
    while (thread.rows.empty() && index < scan_->pieces_.size()) {
      const CsvScan::Piece& piece = scan_->pieces_[index];
      thread.layout = piece.layout.get();
      if (piece.path.empty()) read_copied(piece.range, thread);
      if (piece.path.empty() || !read_stored(piece, thread)) ++index;
    }
    next_piece_ = index;
    return !thread.rows.empty();
  }

  static std::span<char> room_for(std::size_t size, Thread& thread) {
    thread.buffer.reserve(size);
    thread.rows = {thread.buffer.data(), size};
    return {thread.buffer.data(), size};
  }

  void read_copied(files::Range range, Thread& thread) const {
    const auto room = room_for(range.end - range.begin, thread);
    if (range.begin >= scan_->scratch_bytes_) {
      scan_->last_rows_.copy(room.data(), room.size(), range.begin - scan_->scratch_bytes_);
    } else if (read_at(scan_->scratch_.get(), room, range.begin, "cannot read spilled rows") != room.size()) {
      fail(Fault::failed, "spilled rows are cut short");
    }
  }

  /// Returns false at the piece's end.
  bool read_stored(const CsvScan::Piece& piece, Thread& thread) {
    if (!file_) {
      decoder_.open(file_.emplace(piece.path.c_str(), piece.stamp));
      decoder_.start(piece.range);
    }
    RowBlocks copy([&](std::string_view rows) {
      rows.copy(room_for(rows.size(), thread).data(), rows.size());
      return true;
    });
    if (!decoder_.feed_block(copy)) file_.reset();
    return file_.has_value();
  }

  Bound scan_;
  std::vector<idx_t> columns_;

  std::mutex reading_;  ///< Guards the rest.
  std::size_t next_piece_ = 0;
  std::optional<files::InputFile> file_;
  files::Decoder decoder_;
};

void register_csv_scan(duckdb_connection connection, Database::Context& context) {
  register_table_function(connection, context,
                          {"shoal_csv", CsvPass::bind, CsvPass::start, CsvPass::next, CsvPass::start_thread});
}

}  // namespace shoal::tables
