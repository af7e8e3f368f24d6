#include "files/formats.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "files/names.hpp"
#include "files/pipe_sink.hpp"
#include "files/text_lines.hpp"

namespace shoal {
namespace files {
namespace {

class Lines final : public VerbatimFormat {
 public:
  std::optional<Preamble> open(std::string_view start, bool /*whole*/) override {
    return Preamble{.bytes = check_encoding(start)};
  }

  std::uint64_t find_record(File& file, const RecordSearch& search) override {
    return find_line(file, search.begin, search.end);
  }

  std::size_t decode(std::span<char> bytes, bool last, Sink& sink) override {
    const auto lines = bytes.first(whole_line_bytes(bytes));
    char* end = lines.data() + lines.size();
    const std::string_view rest(end, last ? bytes.size() - lines.size() : 0);
    if (verbatim_bytes(lines) == 0) end = tidy_lines(lines, [](std::string_view) { return false; });
    put_lines(bytes, end, rest, sink);
    return lines.size() + rest.size();
  }

  [[nodiscard]] std::size_t verbatim_bytes(std::span<const char> bytes) const override {
    const auto whole = whole_line_bytes(bytes);
    return std::memchr(bytes.data(), '\r', whole) == nullptr ? whole : 0;
  }
};

class FixedRecords final : public VerbatimFormat {
 public:
  explicit FixedRecords(RecordFormat records) : record_bytes_(records.record_bytes) {
    if (!records.fixed()) fail(Fault::invalid, R"(format = "fixed" needs record_bytes)");
  }

  std::uint64_t find_record(File& /*file*/, const RecordSearch& search) override {
    return std::min(round_up(search.begin, record_bytes_), search.end);
  }

  std::size_t decode(std::span<char> bytes, bool last, Sink& sink) override {
    const auto whole = verbatim_bytes(bytes);
    const auto excess = bytes.size() - whole;
    if (last && excess != 0) {
      throw BadData(whole, fmt::format("the last record has only {} of its {} bytes; is record_bytes right?",
                                       excess, record_bytes_));
    }
    if (whole != 0) sink.put_block({.bytes = {bytes.data(), whole}});
    return whole;
  }

  [[nodiscard]] std::size_t verbatim_bytes(std::span<const char> bytes) const override {
    return bytes.size() - bytes.size() % record_bytes_;
  }

 private:
  std::size_t record_bytes_;
};

class WholeFile final : public VerbatimFormat {
 public:
  std::size_t decode(std::span<char> bytes, bool last, Sink& sink) override {
    if (!bytes.empty()) sink.put_bytes({bytes.data(), bytes.size()});
    if (last) sink.end_bytes();
    return bytes.size();
  }

  [[nodiscard]] std::size_t verbatim_bytes(std::span<const char> bytes) const override {
    return bytes.size();
  }
};

template <class Make>
auto without_options(Make make) {
  return [make](const Options& options, RecordFormat records) -> std::unique_ptr<Format> {
    allow_options(options, {});
    return make(records);
  };
}

FormatDefinition delimited(const std::string& extension, char delimiter, bool guess_delimiter) {
  return {.kind = FormatDefinition::Kind::divisible,
          .extensions = {extension},
          .text = true,
          .hides_line_feeds = true,
          .make = [=](const Options& options, RecordFormat /*records*/) {
            return make_delimited(options, delimiter, guess_delimiter);
          }};
}

FormatRegistry make_built_in_formats() {
  using enum FormatDefinition::Kind;
  FormatRegistry formats;
  formats["lines"] = {.kind = divisible, .text = true, .make = without_options([](RecordFormat) {
                                                         return std::make_unique<Lines>();
                                                       })};
  formats["csv"] = delimited(".csv", ',', /*guess_delimiter=*/true);
  formats["tsv"] = delimited(".tsv", '\t', /*guess_delimiter=*/false);
  formats["jsonl"] = {.kind = divisible,
                      .extensions = {".jsonl", ".ndjson"},
                      .text = true,
                      .make = without_options([](RecordFormat) { return make_json_lines(); })};
  formats["fixed"] = {.kind = divisible, .make = without_options([](RecordFormat records) {
                                           return std::make_unique<FixedRecords>(records);
                                         })};
  formats["bytes"] = {.kind = stream,
                      .make = without_options([](RecordFormat) { return std::make_unique<WholeFile>(); })};
  formats["npy"] = {.kind = array, .extensions = {".npy"}, .make = without_options([](RecordFormat) {
                                                             return make_npy();
                                                           })};
  return formats;
}

const NamedFormat& default_format(const Input& input, std::string_view path, const FormatRegistry& formats) {
  const auto* named = format_by_extension(path, formats);
  if (!input.views.empty()) {
    return named != nullptr && named->second.kind == FormatDefinition::Kind::array
               ? *named
               : find_format("bytes", formats);
  }
  if (named != nullptr) return *named;
  if (has_inner_extension(path, ".parquet"))
    fail(Fault::invalid, R"({} is Parquet; state format = "parquet")", quote(path));
  for (const std::string_view extension : {".bz2", ".xz", ".lz4", ".zip", ".npz", ".xlsx"}) {
    if (has_inner_extension(path, extension)) {
      fail(Fault::invalid,
           R"(Shoal cannot read what is in {}; format = "bytes" gives it to a command as it is)",
           quote(path));
    }
  }
  return find_format("lines", formats);
}

}  // namespace

void allow_options(const Options& options, std::initializer_list<std::string_view> known) {
  for (const auto& [name, value] : options) {
    if (std::ranges::count(known, name) != 0) continue;
    fail(Fault::invalid, R"(the input's format has no option {}; is format = "csv" missing?)", quote(name));
  }
}

const NamedFormat& find_format(std::string_view name, const FormatRegistry& formats) {
  if (const auto found = formats.find(name); found != formats.end()) return *found;
  std::vector<std::string> known;
  for (const auto& format : formats) known.push_back(format.first);
  fail(Fault::invalid, "{} is not a format that Shoal knows{}", quote(name), suggest(name, known));
}

const NamedFormat* format_by_extension(std::string_view path, const FormatRegistry& formats) {
  for (const auto& format : formats) {
    for (const auto& extension : format.second.extensions) {
      if (has_inner_extension(path, extension)) return &format;
    }
  }
  return nullptr;
}

const NamedFormat& choose_format(const Input& input, std::string_view path, const FormatRegistry& formats) {
  using enum FormatDefinition::Kind;
  const auto& chosen =
      input.format.empty() ? default_format(input, path, formats) : find_format(input.format, formats);
  const auto& [name, format] = chosen;
  if (!is_viewed(input, format)) return chosen;
  if (format.kind != array && format.kind != stream) {
    fail(Fault::invalid, R"(a view shows a binary file, not {}; remove "format")", name);
  }
  const bool as_stored = format.kind == stream && !input.format.empty();
  if (compression_of(path) != Compression::none && !as_stored) {
    fail(Fault::invalid, "{} is compressed, and a view needs to reach any offset; unpack it first",
         quote(path));
  }
  return chosen;
}

}  // namespace files

const FormatRegistry& built_in_formats() {
  static const FormatRegistry formats = files::make_built_in_formats();
  return formats;
}

}  // namespace shoal
