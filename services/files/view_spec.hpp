#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "shoal/view.hpp"

namespace shoal::files {

/// A view as a job file states it. What it leaves out comes from an array file's header, or has a default.
struct ViewSpec {
  using Sizes = std::vector<std::uint64_t>;

  std::optional<std::uint64_t> displacement;
  /// Its `big_endian` means nothing.
  std::optional<Element> etype;
  std::optional<bool> big_endian;

  /// A tile, unless `blocks` is empty.
  std::uint64_t extent = 0;
  std::vector<Layout::Run> blocks;
  std::optional<std::uint64_t> tiles;

  /// A block of an array, unless all are empty. By default it starts at 0 and takes the rest.
  Sizes shape;
  Sizes start;
  Sizes count;

  [[nodiscard]] bool is_array_block() const { return !shape.empty() || !start.empty() || !count.empty(); }

  bool operator==(const ViewSpec&) const = default;
};

/// The views of an input or an output, if it has any.
struct Views {
  std::vector<ViewSpec> specs;
  /// Otherwise there is one, which the tasks share out in contiguous runs.
  bool one_a_task = false;

  [[nodiscard]] bool empty() const { return specs.empty(); }

  bool operator==(const Views&) const = default;
};

inline constexpr std::size_t max_views = 10'000;
inline constexpr std::size_t max_dimensions = 64;

/// `byte`, `int8` and so on. An unknown name is an `invalid` error that suggests the nearest.
Element parse_etype(std::string_view name);
/// Such as `big-endian int16`.
std::string name_of(Element element);
/// Whether it is one of those that have a name.
bool is_known(Element element);

/// Throws an `invalid` error if the view is impossible or overflows.
View resolve(const ViewSpec& spec);

/// How many elements make a row: all but the first dimension of a block of an array, or what a tile shows. 0
/// if the view has no rows. `array_shape` is from the file's header, or empty.
std::uint64_t row_length_of(ViewSpec spec, const ViewSpec::Sizes& array_shape);

/// Throws an `invalid` error if two of the views show the same byte.
void require_disjoint(std::span<const ViewSpec> specs);

}  // namespace shoal::files
