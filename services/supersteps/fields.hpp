#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "shoal/gang.hpp"

/// Reads numbers from padded lines of text.
namespace shoal::supersteps {

/// Replaces `fields` with those of a table's row, without their quotes and the blanks around them.
void split_row(std::string_view row, char delimiter, std::vector<std::string_view>& fields);

/// The same for a line whose fields are parted by blanks or a comma. `#` and `%` start a comment.
void split_line(std::string_view line, std::vector<std::string_view>& fields);

/// Takes `7`, `+7` and `7.0`.
std::optional<std::int64_t> integer_in(std::string_view field);

/// A finite number, rounded correctly.
std::optional<double> number_in(std::string_view field);

/// The names in a table's header, without the blanks around them.
std::vector<std::string> column_names(const Input::Shape& shape);

/// The first that is one of the lower-case `names`, in any case.
std::optional<std::size_t> column_named(std::span<const std::string> columns,
                                        std::initializer_list<std::string_view> names);

/// Rejects what is many lines that end in CR alone.
void require_one_line(Input& input, std::string_view line);

/// Throws if a table's header is all numbers, since a file with no header would lose its first row.
void require_named_columns(const Input::Shape& shape);

/// Converts packed elements of a view.
template <class Number>
void convert_elements(std::string_view packed, Element element, Number* to);

}  // namespace shoal::supersteps
