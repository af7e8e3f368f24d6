#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <variant>

#include "shoal/gang.hpp"

namespace shoal {

/// One column of some rows of a table. It is `monostate` if it holds anything but numbers or booleans, such
/// as a NULL. Whole numbers come in 32 bits where they fit, so a column's type may differ from call to call.
using Column = std::variant<std::monostate, std::span<const bool>, std::span<const std::int32_t>,
                            std::span<const std::int64_t>, std::span<const float>, std::span<const double>>;

/// Gets a column for each of `Input::Shape::columns`, which are valid during the call. Returns false to get
/// these rows as text instead.
using TakeColumns = std::function<bool(std::size_t rows, std::span<const Column> columns)>;

/// As `input.read(take_text)`, but the rows of Parquet files and queries are first offered to `take_columns`,
/// which saves printing and parsing them. Each row is taken by one of the two, in order.
void read_columns(Input& input, const TakeColumns& take_columns, const Input::Take& take_text);

}  // namespace shoal
