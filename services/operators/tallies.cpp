#include "operators/tallies.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace shoal::operators {
namespace {

/// Further fields are allowed, and so are spaces around the number.
bool ends_field(std::string_view rest) {
  const std::size_t end = rest.find_first_not_of(' ');
  return end == std::string_view::npos || rest[end] == '\t';
}

}  // namespace

void FixedCount::write(std::string_view key, Value count, records::Writer& writer) {
  if (std::ranges::any_of(key, [](char byte) { return byte == '\t' || byte == '\n'; })) {
    fail(Fault::failed, "cannot count the key {}: a tab or a line feed in it would break its line",
         quote(key));
  }
  LineCount::write(key, count, writer);
}

void add_any_field(Decimal& sum, std::string_view line, std::int64_t max_whole_digits) {
  const std::size_t field = std::min(records::line_key(line).size() + 1, line.size());
  const std::optional<Numeral> value = leading_numeral(line.substr(field));
  if (!value || !ends_field(value->rest)) {
    fail(Fault::failed, "cannot sum the record {}: expected a key, a tab and a number", quote(line));
  }
  if (value->digits() - value->magnitude > Decimal::fraction_digits) {
    fail(Fault::failed, "cannot sum the record {} exactly: round it to {} digits after the point",
         quote(line), Decimal::fraction_digits);
  }
  if (value->magnitude > max_whole_digits || !sum.add(Decimal(*value))) {
    fail(Fault::failed, "cannot sum the record {}: overflow, since only {} digits fit before the point",
         quote(line), max_whole_digits);
  }
}

}  // namespace shoal::operators
