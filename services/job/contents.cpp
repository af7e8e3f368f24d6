#include "job/contents.hpp"

#include <algorithm>
#include <filesystem>

#include "base/text.hpp"
#include "files/formats.hpp"
#include "files/names.hpp"
#include "files/pattern.hpp"
#include "files/wildcards.hpp"
#include "job/graph.hpp"
#include "shoal/options.hpp"

namespace shoal::job {
namespace {

std::string format_by_name(std::string_view path) {
  const auto* named = files::format_by_extension(path, built_in_formats());
  return named != nullptr ? named->first : "lines";
}

/// Whether all names that the pattern matches end alike, as for `*.txt`, but not `*.gz`.
bool fixes_extension(const std::string& pattern) {
  std::filesystem::path path(pattern);
  if (files::compression_of(pattern) != files::Compression::none) path = path.stem();
  return path.has_extension() && !files::has_wildcards(path.extension().native());
}

bool is_delimited(std::string_view format) { return format == "csv" || format == "tsv"; }

Contents contents_in_format(const files::Input& input, const std::string& format) {
  if (format == "jsonl") return {.row_formats = {format}};
  if (!is_delimited(format)) return {.elements = format == "npy"};
  const auto option = [&](const char* name, const char* by_default) {
    return text_option(input.options, name).value_or(by_default);
  };
  return {.row_formats = {option("delimiter", format == "tsv" ? "\t" : ",") == "\t" ? "tsv" : "csv"},
          .has_header = option("header", "true") == "true",
          .hides_line_feeds = true};
}

}  // namespace

void Contents::add(const Contents& other) {
  row_formats.insert(other.row_formats.begin(), other.row_formats.end());
  has_header = has_header || other.has_header;
  if (unseen == nullptr) unseen = other.unseen;
  printed = printed || other.printed;
  hides_line_feeds = hides_line_feeds || other.hides_line_feeds;
  elements = elements || other.elements;
  pairs = pairs || other.pairs;
}

void Contents::forget_header() {
  has_header = false;
  unseen = nullptr;
}

FileContents::FileContents(const Job& job) : delayed_(delayed_stages(job)), outputs_(job) {}

Contents FileContents::of(JobStageIndex reader, const JobInput& input) const {
  const auto& source = std::get<files::Input>(input.source);
  if (!source.views.empty()) return {.elements = true};
  if (!source.format.empty()) return contents_in_format(source, source.format);
  Contents contents;
  for (const auto& pattern : source.patterns) {
    const auto format = format_of(pattern, delayed_[reader]);
    if (!format) contents = {.unseen = &input, .hides_line_feeds = true};
    // All files of an input have one format.
    if (format && !format->empty()) return contents_in_format(source, *format);
  }
  return contents;
}

/// Empty if the pattern has no files, and nothing if that cannot be told.
std::optional<std::string> FileContents::format_of(const std::string& pattern, bool delayed) const {
  std::string format;
  bool may_have_unseen_files = delayed;
  try {
    files::for_each_match(pattern, [&](const files::Match& match) {
      format = format_by_name(match.path);
      return false;
    });
  } catch (const files::AccessDenied&) {
    may_have_unseen_files = true;
  } catch (const Error&) {
    format.clear();  // The preflight or the listing says what is wrong.
  }
  if (!format.empty() || !may_have_unseen_files) return format;

  if (const auto writers = outputs_.reached_by(pattern); !writers.empty()) {
    const files::Output& output = std::ranges::min(writers, {}, &OutputPlaces::Writer::stage).output->target;
    return output.kind == files::Output::Kind::dir ? "lines" : format_by_name(output.path);
  }
  return fixes_extension(pattern) ? std::optional(format_by_name(pattern)) : std::nullopt;
}

Contents contents_after_command(const Contents& input) {
  return {.has_header = input.has_header, .unseen = input.unseen, .printed = true};
}

Contents contents_after_operator(Contents input, const Expansion& expansion) {
  if (expansion.gives_pairs)
    return {.row_formats = {"tsv"}, .hides_line_feeds = input.hides_line_feeds, .pairs = true};
  for (const OperatorStep& step : expansion.main) {
    if (step.row_use != RowUse::keeps) return {};
  }
  if (input.printed) input.forget_header();
  return input;
}

Contents contents_of_result(Query::Result result) {
  if (result != Query::Result::csv) return {};
  return {.row_formats = {"csv"}, .has_header = true, .hides_line_feeds = true};
}

void complete_table(Table& stated, const Contents& contents) {
  files::Input& input = stated.input;
  if (!input.format.empty()) return;
  if (contents.pairs) {
    input.format = Table::pairs;
  } else if (contents.printed || contents.unseen != nullptr) {
    input.format = "csv";
  } else if (contents.row_formats.empty()) {
    input.format = "lines";
  } else {
    input.format = *contents.row_formats.begin();
    if (is_delimited(input.format) && !contents.has_header) input.options.try_emplace("header", "false");
  }
}

void check_row_format(const JobStage& stage, const Contents& written) {
  const JobOutput& output = *stage.output;
  const bool named_json = output.format.empty() && output.target.kind == files::Output::Kind::file &&
                          files::has_inner_extension(output.target.path, ".json");
  const std::string claimed = named_json ? "jsonl" : output.format;
  if (claimed != "jsonl" && !is_delimited(claimed)) return;
  for (const std::string& format : written.row_formats) {
    if (format == claimed) continue;
    output.where.refuse(
        R"(stage {0} gives {1} rows, and an output does not convert them to {2}; make it a .{1} file, or )"
        R"(state format = "lines" to write them as they are)",
        quote(stage.name), format, claimed);
  }
}

bool repeats_header(const JobStage& stage, const Contents& written) {
  const JobOutput& output = *stage.output;
  if (output.header) return *output.header;
  if (!std::holds_alternative<Command>(stage.action) || output.target.kind != files::Output::Kind::file ||
      !output.target.views.empty() || !is_delimited(output.format)) {
    return false;
  }
  if (!written.has_header && written.unseen != nullptr && stage.tasks != 1U) {
    written.unseen->where.refuse(
        R"(these files cannot be seen yet, so it is unknown whether stage {} prints a header; state their )"
        R"("format", or header = true or false in its output)",
        quote(stage.name));
  }
  return written.has_header;
}

}  // namespace shoal::job
