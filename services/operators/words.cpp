// `words`: the matches of a pattern, as records that point into the input.

#include <algorithm>
#include <utility>
#include <vector>

#include "base/utf8.hpp"
#include "operators/filter.hpp"
#include "operators/keys.hpp"
#include "operators/lowercase.hpp"
#include "operators/pattern.hpp"
#include "operators/steps.hpp"
#include "records/scan.hpp"
#include "records/writer.hpp"
#include "shoal/options.hpp"

namespace shoal::operators {
namespace {

/// Words that are runs of a set of bytes. It scans whole blocks, and never looks for their lines.
class RunFinder final : public Filter<records::BlockSink> {
 public:
  /// `letters` lacks LF, so every word ends within its block.
  RunFinder(records::ByteSet letters, std::unique_ptr<Sink> lowercaser, Sink& next)
      : Filter(next.format(), lowercaser ? *lowercaser : next),
        letters_(std::move(letters)),
        lowercaser_(std::move(lowercaser)) {}

  void put_block(const Block& block) override {
    records::Offsets offsets;
    records::Batch words;
    const char* open_word = nullptr;
    for (std::size_t at = 0; at < block.bytes.size(); at += records::window_bytes) {
      const std::string_view window = block.bytes.substr(at, records::window_bytes);
      auto edges = std::span(offsets).first(
          records::scanner().find_edges(window, letters_, open_word != nullptr, offsets));
      std::size_t count = 0;
      if (open_word != nullptr && !edges.empty()) {
        words[count++] = {std::exchange(open_word, nullptr), window.data() + edges.front()};
        edges = edges.subspan(1);
      }
      while (count != 0 || edges.size() >= 2) {
        const std::size_t pairs = std::min(words.size() - count, edges.size() / 2);
        for (std::size_t i = 0; i < pairs; ++i) {
          words[count + i] = {window.data() + edges[2 * i], window.data() + edges[2 * i + 1]};
        }
        edges = edges.subspan(2 * pairs);
        next().put({words.data(), std::exchange(count, 0) + pairs});
      }
      if (!edges.empty()) open_word = window.data() + edges.front();
    }
  }

 private:
  records::ByteSet letters_;
  std::unique_ptr<Sink> lowercaser_;
};

/// Finds the matches of a repeated class, and asks the pattern about each character only once.
class CharacterRuns {
 public:
  explicit CharacterRuns(Pattern pattern) : pattern_(std::move(pattern)) {}

  template <class Take>
  void for_each_match(std::string_view text, Take take) {
    for (std::size_t end = 0; end < text.size();) {
      const std::size_t start = end_of_run(text, end, Kind::outside);
      end = end_of_run(text, start, Kind::inside);
      if (end != start) take(text.substr(start, end - start));
    }
  }

 private:
  enum class Kind : std::uint8_t { unknown, inside, outside };

  std::size_t end_of_run(std::string_view text, std::size_t at, Kind kind) {
    while (at < text.size()) {
      const Character character = first_character({text.data() + at, text.size() - at});
      if (character.code >= kinds_.size() || kinds_[character.code] == Kind::unknown) [[unlikely]] {
        learn(character.code, text.substr(at, character.bytes));
      }
      if (kinds_[character.code] != kind) break;
      at += character.bytes;
    }
    return at;
  }

  [[gnu::noinline]] void learn(std::size_t code, std::string_view character) {
    kinds_.resize(std::max(kinds_.size(), code + 1));
    kinds_[code] = pattern_.found_in(character) ? Kind::inside : Kind::outside;
  }

  Pattern pattern_;
  std::vector<Kind> kinds_;  ///< By code point.
};

template <class Matcher>
class MatchFinder final : public Filter<> {
 public:
  MatchFinder(Matcher matcher, std::unique_ptr<Sink> lowercaser, Sink& next)
      : Filter(next.format(), lowercaser ? *lowercaser : next),
        matcher_(std::move(matcher)),
        lowercaser_(std::move(lowercaser)) {}

  void put(Records lines) override {
    Batcher words(next());
    for (const std::string_view line : lines) {
      matcher_.for_each_match(line, [&words](std::string_view word) { words.add(word); });
    }
    words.flush();
  }

 private:
  Matcher matcher_;
  std::unique_ptr<Sink> lowercaser_;
};

template <class Matcher>
Operator finding_matches(const Matcher& matcher, bool lower) {
  return [matcher, lower](const TaskContext& /*context*/, Sink& next) {
    return std::make_unique<MatchFinder<Matcher>>(matcher, lower ? make_lowercaser(next) : nullptr, next);
  };
}

Operator finding_runs(std::bitset<256> letters, bool lower) {
  return [set = records::byte_set_of(letters.reset('\n')), lower, tabs = letters.test('\t')](
             const TaskContext& /*context*/, Sink& next) {
    if (!tabs) KeyedSink::promise_no_tabs(next);
    return std::make_unique<RunFinder>(set, lower ? make_lowercaser(next) : nullptr, next);
  };
}

}  // namespace

Operator prepare_words(const Options& options) {
  const bool lower = flag_option(options, "lower");
  const std::optional<std::string_view> source = text_option(options, "pattern");
  if (!source) {
    std::bitset<256> blanks;
    for (const unsigned char blank : std::string_view(" \t\n\v\f\r")) blanks.set(blank);
    return finding_runs(~blanks, lower);
  }
  const Pattern pattern(*source);
  if (const auto letters = pattern.as_runs()) return finding_runs(*letters, lower);
  if (pattern.is_repeated_class()) return finding_matches(CharacterRuns(pattern), lower);
  return finding_matches(pattern, lower);
}

}  // namespace shoal::operators
