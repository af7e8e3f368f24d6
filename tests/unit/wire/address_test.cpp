#include "wire/address.hpp"

#include <doctest/doctest.h>

#include "support/errors.hpp"

namespace shoal::wire {
namespace {

TEST_CASE("an address is printed as it was written") {
  for (const auto* text : {"127.0.0.1:7400", "node-1.example:0", "[::1]:65535", "[fe80::1%eth0]:1"}) {
    CHECK(to_string(parse_address(text)) == text);
  }
  CHECK(parse_address("[::1]:80") == Address{"::1", 80});
}

TEST_CASE("a bad address is quoted in the error") {
  for (const std::string text : {"", "host", "host:", ":80", "host:65536", "host:-1", "host:80x", "::1:80",
                                 "[::1]", "[::1:80", "a b:1"}) {
    CHECK(test::contains(test::error_of([&] { parse_address(text); }), '"' + text + "\" is not an address"));
  }
}

TEST_CASE("a host may be IPv6, but may not have a port") {
  CHECK(parse_host("::1") == "::1");
  CHECK(parse_host("[::1]") == "::1");
  CHECK(test::contains(test::error_of([] { parse_host("node:80"); }), "no port"));
}

TEST_CASE("only the unspecified addresses are wildcards") {
  CHECK(is_wildcard(parse_address("0.0.0.0:1")));
  CHECK(is_wildcard(parse_address("[::]:1")));
  CHECK_FALSE(is_wildcard(parse_address("[::1]:1")));
}

}  // namespace
}  // namespace shoal::wire
