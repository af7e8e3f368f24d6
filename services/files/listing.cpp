#include "files/listing.hpp"

#include <endian.h>
#include <fcntl.h>

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <set>
#include <tuple>

#include "base/error.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "files/decoder.hpp"
#include "files/division.hpp"
#include "files/file_list.hpp"
#include "files/formats.hpp"
#include "files/names.hpp"
#include "files/pattern.hpp"
#include "files/viewed_file.hpp"

namespace shoal::files {
namespace {

/// Files in /proc, for one, have contents but no size.
void require_truly_empty(const std::string& path) {
  const auto what = "cannot read " + quote(path);
  const Fd file(checked(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), what, Fault::invalid));
  std::array<char, 1> first{};
  if (read_at(file.get(), first, 0, what) != 0) {
    fail(Fault::invalid, "{} has contents but reports a size of 0; copy it to a regular file", quote(path));
  }
}

/// Moves each match once, and compares words where it can: sorting the matches themselves takes several times
/// as long.
std::vector<Match> sorted_by_path(std::deque<Match> matches) {
  if (matches.empty()) return {};
  std::string_view shared = matches.front().path;
  for (const Match& match : matches) {
    if (!match.path.starts_with(shared))
      shared = {shared.begin(), std::ranges::mismatch(shared, match.path).in1};
  }
  std::vector<std::pair<std::array<std::uint64_t, 2>, Match*>> order;
  order.reserve(matches.size());
  for (Match& match : matches) {
    std::array<std::uint64_t, 2> words{};
    match.path.copy(reinterpret_cast<char*>(words.data()), sizeof words, shared.size());
    order.push_back({{be64toh(words[0]), be64toh(words[1])}, &match});
  }
  std::ranges::sort(order, [](const auto& a, const auto& b) {
    return std::tie(a.first[0], a.first[1], a.second->path) <
           std::tie(b.first[0], b.first[1], b.second->path);
  });
  std::vector<Match> sorted;
  sorted.reserve(matches.size());
  for (const auto& [words, match] : order) sorted.push_back(std::move(*match));
  return sorted;
}

/// Of sorted matches, keeps the first for each entry of a folder. Links to one file are entries of their own,
/// and each is read.
void remove_repeats(std::vector<Match>& matches) {
  // Repeats are neighbours, unless their folder was reached by several paths.
  matches.erase(std::ranges::unique(matches, {}, &Match::path).begin(), matches.end());
  std::map<FolderId, std::string_view> prefixes;
  std::map<FolderId, std::set<std::string>> names;
  for (const Match& match : matches) {
    if (prefixes.try_emplace(match.folder, folder_prefix(match.path)).first->second !=
        folder_prefix(match.path))
      names.try_emplace(match.folder);
  }
  std::erase_if(matches, [&](const Match& match) {
    const auto seen = names.find(match.folder);
    return seen != names.end() &&
           !seen->second.insert(match.path.substr(folder_prefix(match.path).size())).second;
  });
}

std::vector<Match> find_files(const Input& input) {
  std::deque<Match> found;
  for (const auto& pattern : input.patterns) {
    for_each_match(pattern, [&](Match match) {
      if (match.stamp.size_bytes == 0) require_truly_empty(match.path);
      found.push_back(std::move(match));
      return true;
    });
  }
  auto matches = sorted_by_path(std::move(found));
  remove_repeats(matches);
  return matches;
}

/// The end of a file's name, from its first dot on.
std::string_view extensions_of(std::string_view path) {
  path.remove_prefix(folder_prefix(path).size());
  return path.substr(std::min(path.find('.'), path.size()));
}

const NamedFormat& common_format(const Input& input, std::span<const Match> matches,
                                 const FormatRegistry& formats) {
  const auto& first = choose_format(input, matches.empty() ? "" : matches.front().path, formats);
  const auto first_extensions = matches.empty() ? "" : extensions_of(matches.front().path);
  for (const auto& match : matches) {
    if (extensions_of(match.path) == first_extensions) continue;
    if (const auto& other = choose_format(input, match.path, formats); &other != &first) {
      fail(Fault::invalid, R"({} is {} by its name, but {} is {}; narrow "files", or state one "format")",
           quote(matches.front().path), first.first, quote(match.path), other.first);
    }
  }
  return first;
}

/// The preamble of the first file that has a header. Only a file that may hold no row at all is passed over.
Preamble first_header(std::span<const Match> matches, Decoder& decoder) {
  for (const auto& match : matches) {
    InputFile file(match.path.c_str(), match.stamp);
    const auto& preamble = decoder.open(file);
    if (!preamble.header.empty() || decoder.holds_records()) return preamble;
  }
  return {};
}

/// Checks each view against each file, and notes its element type and its rows.
std::vector<Load> visible_loads(const Input& input, std::span<const Match> matches, Decoder& decoder,
                                Contents& contents) {
  auto& elements = contents.elements;
  std::optional<std::uint64_t> common_row_length;
  const auto specs = input.views.empty() ? std::vector<ViewSpec>(1) : input.views.specs;
  std::vector<Load> loads;
  for (const auto& match : matches) {
    InputFile file(match.path.c_str(), match.stamp);
    const auto& preamble = decoder.open(file);
    const auto array = preamble.array.value_or(Preamble::Array{});
    contents.by_columns |= array.column_major && array.shape.size() > 1;
    auto& load = loads.emplace_back();
    for (std::size_t i = 0; i < specs.size(); ++i) {
      const ViewedFile visible(file, view_of(specs[i], preamble, file));
      load.bytes += visible.size();
      const auto length = row_length_of(specs[i], array.shape);
      const bool whole_rows = length != 0 && visible.size() / visible.element().bytes % length == 0;
      common_row_length = whole_rows && common_row_length.value_or(length) == length ? length : 0;
      if (i == elements.size()) elements.push_back(visible.element());
      if (visible.element() == elements[i]) continue;
      fail(Fault::invalid, "{} holds {}, but {} holds {}; an input has one element type",
           quote(matches.front().path), name_of(elements[i]), quote(match.path), name_of(visible.element()));
    }
  }
  while (elements.size() < specs.size()) elements.push_back(specs[elements.size()].etype.value_or(Element{}));
  contents.row_length = contents.by_columns ? 0 : common_row_length.value_or(0);
  return loads;
}

}  // namespace

void check_input(const Input& input) {
  for (const auto& pattern : input.patterns) {
    try {
      for_each_match(pattern, [&](const Match& match) {
        choose_format(input, match.path, built_in_formats()).second.make(input.options, input.records);
        return false;
      });
    } catch (const AccessDenied&) {
      continue;
    }
  }
}

bool samples_well(const Input& input) {
  const auto& formats = built_in_formats();
  const auto stated = formats.find(input.format);
  return std::ranges::all_of(input.patterns, [&](const std::string& pattern) {
    const auto* format = stated != formats.end() ? &*stated : format_by_extension(pattern, formats);
    return compression_of(pattern) == Compression::none &&
           (format == nullptr || !format->second.hides_line_feeds);
  });
}

Listing list_input(const Input& input, const SplitGoal& goal, std::uint32_t cluster_cores,
                   const FormatRegistry& formats) {
  auto matches = find_files(input);
  const auto& [name, format] = common_format(input, matches, formats);
  Decoder decoder(input, format);
  Contents contents{.format = name, .rows = {.hides_line_feeds = format.hides_line_feeds}};
  Split split = input.split;
  std::vector<Load> loads;
  if (is_viewed(input, format)) {
    loads = visible_loads(input, matches, decoder, contents);
  } else {
    if (format.kind == FormatDefinition::Kind::stream) split = {.rule = Split::Rule::file};
    // Among others, an empty file would only make an idle task. An empty archive stays, to be found cut
    // short.
    if (matches.size() > 1 && split.rule != Split::Rule::file) {
      std::erase_if(matches, [](const Match& match) {
        return match.stamp.size_bytes == 0 && compression_of(match.path) == Compression::none;
      });
    }
    const Preamble first = first_header(matches, decoder);
    contents.rows.header = first.header;
    contents.rows.delimiter = first.delimiter;
    loads.reserve(matches.size());
    for (const auto& match : matches) loads.push_back(load_of(format, match.path, match.stamp.size_bytes));
  }
  const auto division = input.views.one_a_task ? share_all(loads, input.views.specs.size())
                                               : divide(loads, split, goal, cluster_cores);
  return {.bytes = encode_listing(contents, matches, division),
          .tasks = division.deal.tasks,
          .total_bytes = division.total_bytes};
}

}  // namespace shoal::files
