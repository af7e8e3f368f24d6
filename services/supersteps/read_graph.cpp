// Edges and vertices from lines and tables.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "records/column_batch.hpp"
#include "records/cursor.hpp"
#include "records/short_number.hpp"
#include "shoal/gang.hpp"
#include "shoal/graph.hpp"
#include "supersteps/columns.hpp"
#include "supersteps/fields.hpp"
#include "supersteps/graph_views.hpp"

namespace shoal {
namespace {

using supersteps::column_named;
using supersteps::holds_integers;
using supersteps::with_numbers;

/// Calls `set(value, number)` for each of `values`, with the column's numbers from the row `first` on.
template <class Value, class Set>
void set_from_column(const Column& column, std::size_t first, std::span<Value> values, Set set) {
  with_numbers(column, [&](auto numbers) {
    for (std::size_t i = 0; i < values.size(); ++i) set(values[i], numbers[first + i]);
    return true;
  });
}

/// Passes on a value for each of so many rows, a few at a time. `fill(first, values)` sets them.
template <class Value, class Fill>
void take_in_batches(std::size_t rows, const std::function<void(std::span<const Value>)>& take, Fill fill) {
  std::array<Value, records::batch_records> values;
  for (std::size_t first = 0; first < rows; first += values.size()) {
    const std::span batch(values.data(), std::min(values.size(), rows - first));
    fill(first, batch);
    take(batch);
  }
}

/// Splits the records of lines or a table, and rejects those that are malformed.
class GraphText {
 public:
  explicit GraphText(Input& input) : input_(input), shape_(input.shape()) {
    if (shape_.records.fixed()) {
      fail(Fault::invalid, "a graph cannot be read from fixed-size records; give lines, a table or a view");
    }
    supersteps::require_named_columns(shape_);
    // Nobody comments out a row of a query's result, whose first column may hold any text.
    has_comments_ = !has_columns() || records::column_source_of(input) == nullptr;
  }

  /// A table of one column, or whose header is a comment, holds lines with another name.
  [[nodiscard]] bool has_columns() const {
    return shape_.columns.size() > 1 && !is_comment(shape_.columns.front());
  }

  /// A data frame's index comes first, and has no name.
  [[nodiscard]] std::size_t first_column() const {
    return has_columns() && shape_.columns[0].empty() ? 1 : 0;
  }

  /// None for a comment or a blank line.
  std::span<const std::string_view> split(std::string_view record) {
    record_ = record;
    fields_.clear();
    if (!has_columns()) supersteps::require_one_line(input_, record);
    if (record.starts_with("%%MatrixMarket")) {
      reject(
          "this is a Matrix Market file, whose line of sizes would be taken for an edge; remove both lines");
    }
    if (has_comments_ && is_comment(record)) return fields_;
    if (shape_.delimiter) supersteps::split_row(record, *shape_.delimiter, fields_);
    if (fields_.size() <= 1) supersteps::split_line(record, fields_);
    if (has_columns() && fields_.size() != shape_.columns.size()) {
      reject(
          fmt::format("the row has {} fields, but the header has {}", fields_.size(), shape_.columns.size()));
    }
    return fields_;
  }

  VertexId id(std::size_t column) {
    const std::string_view field = fields_[column];
    const auto id = supersteps::integer_in(field);
    if (!id) reject_id(field);
    return *id;
  }

  void reject_id(std::string_view field) const {
    const bool is_text = record_.find_first_of("0123456789") == std::string_view::npos;
    reject(
        fmt::format("{} is not a vertex, which is a whole number of up to 64 bits{}", quote(field),
                    is_text && !has_columns() ? R"(; start a header with #, or state format = "csv")" : ""));
  }

  void reject(std::string_view problem) const { input_.reject(record_, problem); }

 private:
  static bool is_comment(std::string_view text) { return text.starts_with('#') || text.starts_with('%'); }

  Input& input_;
  const Input::Shape& shape_;
  bool has_comments_;
  std::string_view record_;
  std::vector<std::string_view> fields_;
};

class EdgeText {
 public:
  EdgeText(Input& input, bool weighted) : text_(input), weighted_(weighted) {
    const Input::Shape& shape = input.shape();
    source_ = text_.first_column();
    target_ = source_ + 1;
    weight_ = target_ + 1;
    delimiter_ = shape.delimiter.value_or(',');
    if (text_.has_columns()) find_columns(supersteps::column_names(shape));
  }

  /// False for a comment or a blank line.
  bool read(std::string_view record, Edge& edge) {
    return read_short(record, edge) || read_plain(record, edge) || read_any(record, edge);
  }

  /// False, with nothing taken, unless all rows are good edges.
  bool read(std::size_t rows, std::span<const Column> columns,
            const std::function<void(std::span<const Edge>)>& take) const {
    const auto are_weights = [](auto numbers) {
      return std::ranges::all_of(numbers, [](auto number) { return number >= 0 && std::isfinite(number); });
    };
    const bool has_weights = weighted_ && weight_ < columns.size();
    if (!text_.has_columns() || std::max(source_, target_) >= columns.size() ||
        !holds_integers(columns[source_]) || !holds_integers(columns[target_]) ||
        (has_weights && !with_numbers(columns[weight_], are_weights))) {
      return false;
    }
    take_in_batches(rows, take, [&](std::size_t first, std::span<Edge> edges) {
      set_from_column(columns[source_], first, edges,
                      [](Edge& edge, auto id) { edge.source = static_cast<VertexId>(id); });
      set_from_column(columns[target_], first, edges,
                      [](Edge& edge, auto id) { edge.target = static_cast<VertexId>(id); });
      if (!has_weights) return;
      set_from_column(columns[weight_], first, edges,
                      [](Edge& edge, auto weight) { edge.weight = supersteps::as_printed(weight); });
    });
    return true;
  }

 private:
  /// What has no name is taken by its place, but only where that leaves no doubt.
  void find_columns(const std::vector<std::string>& names) {
    const auto source = column_named(names, {"source", "src", "from"});
    const auto target = column_named(names, {"target", "dst", "dest", "destination", "to"});
    const auto weight = column_named(names, {"weight"});
    const bool has_others = names.size() > weight_;
    const bool ends_lead = std::max(source.value_or(source_), target.value_or(target_)) == target_;
    source_ = source.value_or(source_);
    target_ = target.value_or(target_);
    weight_ = weight.value_or(weight_);
    const bool is_half_named = source.has_value() != target.has_value();
    if (source_ == target_ || (is_half_named && !ends_lead) ||
        (weight && (weight == source_ || weight == target_)) ||
        (weighted_ && !weight && has_others && !ends_lead)) {
      fail(Fault::invalid, R"(cannot tell the edges' columns among {}; name them "source", "target"{})",
           quote(fmt::format("{}", fmt::join(names, ","))), weighted_ ? R"( and "weight")" : "");
    }
    const bool in_order = source_ == 0 && target_ == 1 && weight_ == 2;
    takes_two_ = in_order && names.size() == 2;
    takes_three_ = in_order && names.size() == 3;
  }

  [[nodiscard]] bool is_separator(char byte) const {
    return byte == ' ' || byte == '\t' || byte == delimiter_;
  }
  [[nodiscard]] bool starts_with_separator(std::string_view text) const {
    return !text.empty() && is_separator(text.front());
  }

  /// Two ids of up to 8 digits in one vector, and nothing else.
  bool read_short(std::string_view record, Edge& edge) const {
    using records::Bytes16;
    constexpr Bytes16 lanes{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const auto others = records::load<Bytes16>(record) - '0' > 9;
    const std::size_t gap = records::first_lane(others);
    const std::size_t end = records::first_lane(others & (lanes != static_cast<std::uint8_t>(gap)));
    const std::size_t second = record.size() - gap - 1;
    if (((gap - 1) | (second - 1)) >= 8 || end < record.size() || !takes_two_ || !is_separator(record[gap]))
      return false;
    const auto id_at = [&](std::size_t at, std::size_t digits) {
      return static_cast<VertexId>(
          records::eight_digits(records::load<std::uint64_t>(&record[at]) << (64 - 8 * digits)));
    };
    edge = {id_at(0, gap), id_at(gap + 1, second)};
    return true;
  }

  /// Nearly every line is two short numbers, and perhaps a weight, with one byte between them.
  bool read_plain(std::string_view record, Edge& edge) const {
    const auto is_id = [](const records::ShortNumber& number) {
      return number.digits - 1 < records::ShortNumber::max_digits - 1 && number.fraction_digits == 0 &&
             !number.negative;
    };
    const records::ShortNumber source(record);
    if (!is_id(source) || !starts_with_separator(source.rest)) return false;
    const records::ShortNumber target(source.rest.substr(1));
    if (!is_id(target)) return false;
    edge = {static_cast<VertexId>(source.units), static_cast<VertexId>(target.units)};
    if (target.rest.empty()) return takes_two_;
    if (!takes_three_ || !starts_with_separator(target.rest)) return false;
    edge.weight = supersteps::number_in(target.rest.substr(1)).value_or(-1);
    return edge.weight >= 0;
  }

  [[gnu::noinline]] bool read_any(std::string_view record, Edge& edge) {
    const auto fields = text_.split(record);
    if (fields.empty()) return false;
    if (fields.size() <= std::max(source_, target_) || (fields.size() > 3 && !text_.has_columns())) {
      text_.reject(fmt::format("{} is not an edge, which is `source target [weight]`", quote(record)));
    }
    edge = {text_.id(source_), text_.id(target_)};
    if (weight_ >= fields.size() || (!weighted_ && text_.has_columns())) return true;
    const auto weight = supersteps::number_in(fields[weight_]);
    if (!weight) text_.reject(fmt::format("the weight {} is not a number", quote(fields[weight_])));
    if (weighted_ && *weight < 0) text_.reject(fmt::format("the weight {} is negative", *weight));
    edge.weight = *weight;
    return true;
  }

  GraphText text_;
  bool weighted_;
  char delimiter_;
  std::size_t source_;
  std::size_t target_;
  std::size_t weight_;
  bool takes_two_ = true;
  bool takes_three_ = true;
};

/// Passes on what `read(record, value)` finds in each line that `take_columns` leaves.
template <class Value, class Read>
void read_graph_text(Input& input, const TakeColumns& take_columns,
                     const std::function<void(std::span<const Value>)>& take, Read read) {
  std::array<Value, records::batch_records> values;
  read_columns(input, take_columns, [&](const Block& block) {
    records::for_each_batch(block.bytes, {}, [&](Records batch) {
      std::size_t count = 0;
      for (const std::string_view record : batch) count += read(record, values[count]) ? 1 : 0;
      take({values.data(), count});
    });
  });
}

}  // namespace

void read_edges(Input& input, bool weighted, const std::function<void(std::span<const Edge>)>& take) {
  if (input.shape().element) return supersteps::read_edge_view(input, weighted, take);
  EdgeText text(input, weighted);
  const auto take_columns = [&](std::size_t rows, auto columns) { return text.read(rows, columns, take); };
  read_graph_text(input, take_columns, take,
                  [&](std::string_view record, Edge& edge) { return text.read(record, edge); });
}

void read_vertices(Input& input, const std::function<void(std::span<const VertexId>)>& take) {
  if (input.shape().element) return supersteps::read_vertex_view(input, take);
  GraphText text(input);
  const std::size_t column =
      column_named(supersteps::column_names(input.shape()), {"id", "vertex"}).value_or(text.first_column());
  const auto take_columns = [&](std::size_t rows, std::span<const Column> columns) {
    if (!holds_integers(columns[column])) return false;
    take_in_batches(rows, take, [&](std::size_t first, std::span<VertexId> ids) {
      set_from_column(columns[column], first, ids,
                      [](VertexId& id, auto number) { id = static_cast<VertexId>(number); });
    });
    return true;
  };
  read_graph_text(input, take_columns, take, [&](std::string_view record, VertexId& id) {
    if (text.split(record).size() <= column) return false;
    id = text.id(column);
    return true;
  });
}

Graph read_graph(GangTask& task, GraphKind kind) {
  GraphBuilder builder(task.group(), kind);
  read_edges(task.input("edges"), kind.weighted, [&](auto edges) { builder.add_edges(edges); });
  if (Input* vertices = task.find_input("vertices")) {
    read_vertices(*vertices, [&](auto ids) { builder.add_vertices(ids); });
  }
  return std::move(builder).build();
}

}  // namespace shoal
