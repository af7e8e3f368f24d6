#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shoal/error.hpp"

/// What libFuzzer feeds. docs/fuzzing.md lists the targets. They keep their files in the working folder.
namespace shoal::fuzz {

/// An input, from whose front a parser takes its settings. What is missing counts as zeros.
struct Bytes {
  template <class Plain>
  Plain take() {
    Plain value{};
    rest.remove_prefix(rest.copy(reinterpret_cast<char*>(&value), sizeof value));
    return value;
  }
  /// From 0 to `count` - 1, which is at most 255.
  unsigned choose(std::size_t count) { return take<std::uint8_t>() % count; }
  /// All up to the next form feed, which is dropped.
  std::string_view part();

  std::string_view rest;
};

/// What `Bytes::take` reads as the value.
template <class Plain>
std::string bytes_of(const Plain& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

using Seeds = std::vector<std::string>;

struct Parser {
  /// The first byte of its inputs.
  char tag;
  /// Refuses an input with an `Error`. Any other exception is a finding.
  void (*parse)(Bytes input);
  /// Inputs that it accepts, without the tag.
  Seeds seeds;
};

/// A family of parsers, which share one run of the fuzzer.
using Target = std::vector<Parser>;

Target job_parsers();
Target frame_parsers();
Target file_parsers();
Target simulator_parsers();
Target number_parsers();
Target table_parsers();

inline const std::map<std::string, Target (*)(), std::less<>> targets{
    {"jobs", job_parsers},       {"frames", frame_parsers},
    {"files", file_parsers},     {"simulator", simulator_parsers},
    {"numbers", number_parsers}, {"tables", table_parsers}};

/// Gives the input to the parser that its first byte names, and returns the refusal if there is one.
std::optional<std::string> run(const Target& target, std::string_view input);

/// Throws what is no `Error`, unless the property holds.
void require(bool holds, std::string_view property);

/// What `action` returns, or nothing if it throws an `Error`.
template <class Action>
auto unless_refused(Action action) -> std::optional<decltype(action())> {
  try {
    return action();
  } catch (const Error&) {
    return {};
  }
}

/// A copy that starts at a whole word, and has `padding` more bytes behind it and none beyond, so that ASan
/// sees a read past them.
class Copy {
 public:
  Copy(std::string_view bytes, std::size_t padding);
  [[nodiscard]] std::string_view view() const { return {bytes_.data(), size_}; }

 private:
  std::vector<char> bytes_;
  std::size_t size_;
};

/// Makes the file anew, and returns its name.
std::string put_file(const std::string& name, std::string_view bytes);

/// Whether a path that is made of any pieces of the text reaches no further than the working folder's parent.
bool stays_near(std::string_view text);
/// The same for each value of a TOML text. Throws if it is none.
bool toml_stays_near(std::string_view text);

}  // namespace shoal::fuzz
