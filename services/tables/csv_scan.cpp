#include "tables/csv_scan.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/utf8.hpp"
#include "records/scan.hpp"
#include "tables/field_splitter.hpp"
#include "tables/padded_text.hpp"

namespace shoal::tables {
namespace {

/// So many fields are cut before any is read, and stay in the cache. Written straight into their vectors, the
/// fields of a wide row would all fall on the same few of its lines.
constexpr std::size_t fields_at_once = 65536;
/// A wide table's chunks have fewer rows, so that the query still finds them in the cache.
constexpr std::size_t most_fields_a_chunk = 8 * fields_at_once;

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

/// An empty field is NULL.
void keep_as_text(std::span<const duckdb_string_t> fields, duckdb_vector vector, std::size_t first_row) {
  auto* const texts = static_cast<duckdb_string_t*>(DUCKDB(vector_get_data)(vector));
  for (std::size_t row = first_row; const duckdb_string_t& field : fields) {
    texts[row] = field;
    const auto text = text_of(field);
    if (text.empty()) set_null(vector, row);
    if (text.size() > most_inlined_bytes) assign_text(vector, row, text);
    ++row;
  }
}

}  // namespace

/// One thread's part in a pass. The threads take turns to read a block of rows, and split their blocks side
/// by side.
class CsvCursor {
 public:
  CsvCursor(const CsvScan& scan, TextRows::Reader& reader, const Scan::Wanted& wanted)
      : scan_(scan),
        reader_(reader),
        wanted_(wanted),
        // An odd number keeps the columns apart in the cache.
        rows_at_once_(std::clamp<std::size_t>(fields_at_once / (wanted.size() + 1), 8, vector_rows / 4) | 1),
        fields_(rows_at_once_ * wanted.size()) {}

  std::size_t fill(duckdb_data_chunk out) {
    std::size_t filled = 0;
    while (filled < vector_rows && filled * wanted_.size() < most_fields_a_chunk &&
           (!splitter_.done() || take_block())) {
      const auto rows = split(std::min(rows_at_once_, vector_rows - filled));
      for (std::size_t i = 0; i < wanted_.size(); ++i) {
        if (wanted_[i] >= scan_.readers_.size()) continue;
        const FieldReader& reader = scan_.readers_[wanted_[i]];
        const std::span fields(&fields_[i * rows_at_once_], rows);
        auto* const vector = DUCKDB(data_chunk_get_vector)(out, i);
        is_direct(reader) ? read_fields(reader, Texts(fields), rows, vector, filled)
                          : keep_as_text(fields, vector, filled);
      }
      filled += rows;
    }
    return filled;
  }

 private:
  std::size_t split(std::size_t most_rows) {
    const auto wants = [places = places_.data()](std::size_t position) {
      return places[position] != nullptr;
    };
    const auto take = [places = places_.data(), null = std::string_view(scan_.null_)](
                          std::size_t row, std::size_t position, std::string_view field) {
      set_text(places[position][row], field == null ? field.substr(0, 0) : field, field.begin());
    };
    if (is_utf8_) return splitter_.split(most_rows, wants, take);
    // Such bytes do no harm in a column that is not read.
    const auto offset = splitter_.offset();
    return splitter_.split(1, wants, [&](std::size_t row, std::size_t position, std::string_view field) {
      if (!is_utf8(field)) throw BadRow(splitter_.row_at(offset), fmt::format("the row {}", not_utf8));
      take(row, position, field);
    });
  }

  bool take_block() {
    if (!reader_.read(block_)) return false;
    const CsvLayout& layout = scan_.layouts_[block_.section];
    places_.assign(layout.positions.size(), nullptr);
    for (std::size_t i = 0; i < wanted_.size(); ++i) {
      if (wanted_[i] < places_.size()) places_[layout.positions[wanted_[i]]] = &fields_[i * rows_at_once_];
    }
    is_utf8_ = records::is_padded_utf8(block_.rows);
    splitter_.start(block_.rows, layout.dialect, places_.size());
    if (layout.refused_header.empty()) return true;
    const auto header = find_header(block_.rows, layout.refused_header);
    if (header == std::string_view::npos) return true;
    throw BadRow(splitter_.row_at(header),
                 "the header stands here again; remove it, or state header = true if it is a row");
  }

  const CsvScan& scan_;
  TextRows::Reader& reader_;
  const Scan::Wanted& wanted_;
  std::size_t rows_at_once_;
  std::vector<duckdb_string_t> fields_;  ///< One wanted column after another.
  /// For each position in a row, where its fields go; null if the query has no use for them.
  std::vector<duckdb_string_t*> places_;
  TextRows::Block block_;
  bool is_utf8_ = false;
  FieldSplitter splitter_;
};

CsvScan::CsvScan(TextRows its_rows, std::vector<FieldReader> readers, std::string null)
    : rows(std::move(its_rows)), readers_(std::move(readers)), null_(std::move(null)) {}

void CsvScan::begin_layout(CsvLayout layout) {
  if (!layouts_.empty()) rows.end_section();
  layouts_.push_back(std::move(layout));
}

std::string CsvScan::query(Connection& connection, double estimated_rows) {
  Schema columns;
  for (const FieldReader& reader : readers_)
    columns.push_back({reader.column, is_direct(reader) ? reader.type : "VARCHAR"});
  return offer(connection, columns, {.rows = estimated_rows, .shared_bytes = rows.bytes()});
}

Scan::Pass CsvScan::start(Wanted wanted) const {
  return [this, columns = std::move(wanted), reader = std::make_shared<TextRows::Reader>(rows)] {
    return std::bind_front(&CsvCursor::fill, std::make_shared<CsvCursor>(*this, *reader, columns));
  };
}

}  // namespace shoal::tables
