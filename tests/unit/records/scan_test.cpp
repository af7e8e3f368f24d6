#include "records/scan.hpp"

#include <doctest/doctest.h>

#include <random>
#include <string>

#include "records/lanes.hpp"

namespace shoal::records {
namespace {

using namespace std::string_view_literals;

/// Random bytes throughout, so that the padding holds what a search is after.
std::string noise(std::mt19937& random, std::size_t size) {
  const std::string_view alphabet = "a\n\tb\0\xff\x80 "sv.substr(0, 1 + random() % 8);
  std::string text(size + padding_bytes, '\0');
  for (char& byte : text) byte = alphabet[random() % alphabet.size()];
  return text;
}

/// Calls `check(scanner, window, random)` for each instruction set, and sizes around each step's.
template <class Check>
void for_each_window(Check check) {
  std::mt19937 random(1);
  for (const Scanner& scanner : supported_scanners()) {
    for (std::size_t round = 0; round < 300; ++round) {
      const std::size_t size = round < 200 ? round : window_bytes - round % 70;
      const std::string text = noise(random, size);
      INFO(scanner.name, " on ", size, " bytes");
      check(scanner, std::string_view(text).substr(0, size), random);
    }
  }
}

TEST_CASE("every instruction set finds each occurrence of a byte") {
  for_each_window([](const Scanner& scanner, std::string_view window, std::mt19937& random) {
    const char byte = "a\n\0\xff"[random() % 4];
    std::vector<std::uint16_t> expected;
    for (std::size_t at = 0; at < window.size(); ++at) {
      if (window[at] == byte) expected.push_back(static_cast<std::uint16_t>(at));
    }
    Offsets found;
    const std::size_t count = scanner.find_bytes(window, byte, found);
    REQUIRE(std::vector(found.begin(), found.begin() + count) == expected);
  });
}

TEST_CASE("every instruction set finds the edges of runs") {
  for_each_window([](const Scanner& scanner, std::string_view window, std::mt19937& random) {
    std::bitset<256> members;
    for (std::size_t byte = 0; byte < members.size(); ++byte) members[byte] = random() % 2 == 0;
    const bool open = random() % 2 == 0;
    std::vector<std::uint16_t> expected;
    for (std::size_t at = 0; at < window.size(); ++at) {
      const bool inside = open != (expected.size() % 2 == 1);
      if (members[static_cast<unsigned char>(window[at])] != inside) {
        expected.push_back(static_cast<std::uint16_t>(at));
      }
    }
    Offsets found;
    const std::size_t count = scanner.find_edges(window, byte_set_of(members), open, found);
    REQUIRE(std::vector(found.begin(), found.begin() + count) == expected);
  });
}

TEST_CASE("every instruction set finds the first occurrence of a text") {
  for_each_window([](const Scanner& scanner, std::string_view window, std::mt19937& random) {
    // It may reach into the padding, where it must not be found.
    const std::string_view needle(window.data() + random() % (window.size() + 1), random() % 20);
    REQUIRE(scanner.find_text(window, needle) == window.find(needle));
  });
}

TEST_CASE("the first line that starts with one of some bytes is found") {
  for_each_window([](const Scanner& scanner, std::string_view window, std::mt19937& random) {
    const auto wanted = static_cast<std::uint8_t>(window.data()[random() % (window.size() + 1)]);
    std::size_t at = 0;
    while (at < window.size() &&
           (static_cast<std::uint8_t>(window[at]) != wanted || (at != 0 && window[at - 1] != '\n')))
      ++at;
    REQUIRE(std::min(scanner.find_line_start(window, {{.low = wanted}}), window.size()) == at);
  });
}

TEST_CASE("a line's key ends at its first tab, and never at one in the padding") {
  for (std::size_t size = 0; size < 40; ++size) {
    for (std::size_t tab = 0; tab < 45; ++tab) {
      const std::string text = std::string(tab, 'k') + std::string(size + padding_bytes, '\t');
      REQUIRE(line_key(std::string_view(text).substr(0, size)).size() == std::min(size, tab));
    }
  }
}

}  // namespace
}  // namespace shoal::records
