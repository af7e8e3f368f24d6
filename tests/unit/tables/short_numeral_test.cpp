#include "tables/short_numeral.hpp"

#include <doctest/doctest.h>

#include <random>

#include "tables/spellings.hpp"

namespace shoal::tables {
namespace {

TEST_CASE("a short numeral has the value that the general readers give it") {
  std::mt19937 random(1);
  int valid = 0;
  for (int round = 0; round < 200'000; ++round) {
    const std::string_view alphabet = round % 4 == 0 ? "0019-.,e +/:\xb0\xff" : "0123456789012345678901234.,";
    std::string text = round % 5 == 0 ? "-" : "";
    for (auto size = random() % most_inlined_bytes; size > 0; --size)
      text += alphabet[random() % alphabet.size()];
    duckdb_string_t field{};
    field.value.inlined.length = text.copy(field.value.inlined.inlined, most_inlined_bytes);
    const char point = round % 3 == 0 ? ',' : '.';
    const ShortNumeral numeral(field, point);
    REQUIRE(ShortNumeral(field).valid == (numeral.valid && numeral.scale() == 0));
    if (!numeral.valid) continue;
    ++valid;
    CAPTURE(text);
    REQUIRE(read_real(text, point) == numeral.real());
    // The survey of a table relies on this.
    if (point == '.' && numeral.scale() != 3)
      REQUIRE(spellings_of(text, all_spellings, {}) ==
              spellings_of(numeral.scale() == 0 ? "1" : "0.5", all_spellings, {}));
    if (numeral.scale() == 0) REQUIRE(read_integer(text) == numeral.integer());
  }
  CHECK(valid > 70'000);
}

}  // namespace
}  // namespace shoal::tables
