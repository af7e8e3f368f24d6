#include "cluster/text.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/system.hpp"
#include "base/units.hpp"
#include "support/errors.hpp"
#include "support/scratch.hpp"

namespace shoal::test {

std::string read_text(const std::string& path) { return read_file(path, gib); }

Lines lines_of(std::string_view text) {
  Lines lines;
  while (!text.empty()) {
    lines.emplace_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(text.size(), lines.back().size() + 1));
  }
  return lines;
}

Lines sorted_lines_of(std::string_view text) {
  auto lines = lines_of(text);
  std::ranges::sort(lines);
  return lines;
}

std::string join_lines(const Lines& lines) {
  std::string text;
  for (const auto& line : lines) text.append(line).push_back('\n');
  return text;
}

Lines numbers_below(std::size_t count) {
  Lines numbers(count);
  for (std::size_t i = 0; i < count; ++i) numbers[i] = std::to_string(i);
  return numbers;
}

std::vector<std::string> parts_of(const std::string& folder) {
  const auto names = entries_of(folder);
  REQUIRE(!names.empty());
  REQUIRE(names.front() == "_SUCCESS");
  std::vector<std::string> parts(names.size() - 1);
  for (std::size_t i = 0; i < parts.size(); ++i)
    parts[i] = read_text(fmt::format("{}/part-{:05}", folder, i));
  return parts;
}

void check_mentions(const std::string& text, const std::string& part, const char* file, int line) {
  if (contains(text, part)) {
    CHECK(contains(text, part));
  } else {
    ADD_FAIL_CHECK_AT(file, line, "\"", part, "\" is not in: ", text);
  }
}

}  // namespace shoal::test
