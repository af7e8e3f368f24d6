#include "supersteps/fields.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <cstdlib>
#include <random>

namespace shoal::supersteps {
namespace {

using Fields = std::vector<std::string_view>;

std::optional<double> padded_number(const std::string& text) {
  const std::string padded = text + std::string(padding_bytes, '7');
  return number_in({padded.data(), text.size()});
}

TEST_CASE("a row is split at delimiters outside quotes") {
  Fields fields;
  split_row(R"(1; "2" ;"a;""b"";c";;)", ';', fields);
  CHECK(fields == Fields{"1", "2", R"(a;""b"";c)", "", ""});
  split_row(R"("never closed,1)", ',', fields);
  CHECK(fields.size() == 1);
  const std::string quotes(2'000'000, '"');
  split_row(quotes, ',', fields);
  CHECK(fields == Fields{""});
}

TEST_CASE("a line is split at blanks or one comma, up to a comment") {
  Fields fields;
  split_line(" 1\t 2 , 3,,4 # five", fields);
  CHECK(fields == Fields{"1", "2", "3", "", "4"});
  split_line("  % 1 2", fields);
  CHECK(fields.empty());
}

TEST_CASE("only a whole number of 64 bits is an integer") {
  CHECK(integer_in("+7.00") == 7);
  CHECK(integer_in("-9223372036854775808") == std::numeric_limits<std::int64_t>::min());
  for (const char* text : {"", "7.5", "1e3", "+-1", "0x10", "9223372036854775808", "1 2"})
    CHECK(!integer_in(text));
}

TEST_CASE("numbers are read as the C library reads them, but must be finite and whole fields") {
  std::mt19937_64 random(4);
  for (int i = 0; i < 5000; ++i) {
    const double value = std::uniform_real_distribution(-1000.0, 1000.0)(random);
    const auto text = fmt::format(fmt::runtime(i % 4 == 0 ? "{:+.{}e}" : "{:.{}f}"), value, random() % 19);
    CHECK(padded_number(text) == std::strtod(text.c_str(), nullptr));
  }
  for (const char* text : {"", "-", ".", "nan", "inf", "1e999", "1,5", "1.2.3", "2x"})
    CHECK(!padded_number(text));
}

}  // namespace
}  // namespace shoal::supersteps
