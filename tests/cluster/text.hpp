#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace shoal::test {

using Lines = std::vector<std::string>;

std::string read_text(const std::string& path);

Lines lines_of(std::string_view text);
Lines sorted_lines_of(std::string_view text);
/// Ends each with LF.
std::string join_lines(const Lines& lines);

/// The numbers from 0 to `count` - 1.
Lines numbers_below(std::size_t count);

/// The contents of an output folder's parts, in order. It must hold `_SUCCESS`, and nothing else.
std::vector<std::string> parts_of(const std::string& folder);

void check_mentions(const std::string& text, const std::string& part, const char* file, int line);

}  // namespace shoal::test

/// Checks that a text holds a part, and shows the text if not.
#define CHECK_MENTIONS(text, part) ::shoal::test::check_mentions(text, part, __FILE__, __LINE__)
