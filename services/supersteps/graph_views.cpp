#include "supersteps/graph_views.hpp"

#include <array>
#include <cmath>

#include "base/error.hpp"
#include "records/cursor.hpp"
#include "supersteps/fields.hpp"

namespace shoal::supersteps {
namespace {

/// Calls `take(packed, ids)` with whole rows of a view, as stored and as ids. Only a row's first `id_columns`
/// are ids.
template <class Take>
void read_graph_view(Input& input, std::size_t width, std::size_t id_columns, Take take) {
  const Element element = *input.shape().element;
  std::vector<VertexId> ids;
  std::vector<double> numbers;
  const auto read_batch = [&](std::string_view packed) {
    const auto reject = [&](std::size_t i) {
      input.reject(packed.substr(i * element.bytes, element.bytes),
                   "this is not a vertex, which is a whole number of up to 63 bits and a sign");
    };
    ids.resize(packed.size() / element.bytes);
    if (element.kind != Element::Kind::floating) {
      convert_elements(packed, element, ids.data());
      for (std::size_t i = 0; element.kind == Element::Kind::unsigned_integer && i < ids.size(); ++i) {
        if (ids[i] < 0 && i % width < id_columns) reject(i);
      }
      return take(packed, ids);
    }
    numbers.resize(ids.size());
    convert_elements(packed, element, numbers.data());
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (i % width >= id_columns) continue;
      if (!(std::abs(numbers[i]) < 0x1p63) || numbers[i] != std::trunc(numbers[i])) reject(i);
      ids[i] = static_cast<VertexId>(numbers[i]);
    }
    take(packed, ids);
  };
  const std::size_t batch_bytes = records::batch_records * width * element.bytes;
  input.read_rows(width, [&](const Block& block) {
    for (std::size_t at = 0; at < block.bytes.size(); at += batch_bytes)
      read_batch(block.bytes.substr(at, batch_bytes));
  });
}

}  // namespace

void read_edge_view(Input& input, bool weighted, const std::function<void(std::span<const Edge>)>& take) {
  const std::size_t width = std::max<std::size_t>(input.shape().row_length, 2);
  if (width > 3) fail(Fault::invalid, "the rows of the edges have {} numbers, but an edge has 2 or 3", width);
  const Element element = *input.shape().element;
  const bool has_weights = weighted && width == 3;
  std::array<Edge, records::batch_records> edges;
  std::array<double, 3 * records::batch_records> numbers{};
  read_graph_view(input, width, 2, [&](std::string_view packed, std::span<const VertexId> ids) {
    if (has_weights) convert_elements(packed, element, numbers.data());
    const std::size_t count = ids.size() / width;
    for (std::size_t i = 0; i < count; ++i) {
      const double weight = has_weights ? numbers[3 * i + 2] : 1;
      if (weight < 0 || !std::isfinite(weight)) {
        input.reject(packed.substr((3 * i + 2) * element.bytes, element.bytes),
                     fmt::format("the weight {} is negative or not a number", weight));
      }
      edges[i] = {ids[width * i], ids[width * i + 1], weight};
    }
    take({edges.data(), count});
  });
}

void read_vertex_view(Input& input, const std::function<void(std::span<const VertexId>)>& take) {
  read_graph_view(input, 1, 1,
                  [&](std::string_view /*packed*/, std::span<const VertexId> ids) { take(ids); });
}

}  // namespace shoal::supersteps
