// The `jsonl` format. Values pass unparsed, apart from a look at the places where files go wrong.

#include "files/formats.hpp"
#include "files/text_lines.hpp"

namespace shoal::files {
namespace {

/// Whether the text closes each bracket and string that it opens.
bool is_closed(std::string_view json) {
  std::int64_t depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < json.size(); ++i) {
    const char byte = json[i];
    if (byte == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (byte == '\\') ++i;
    } else if (byte == '{' || byte == '[') {
      ++depth;
    } else if (byte == '}' || byte == ']') {
      --depth;
    }
  }
  return depth <= 0 && !in_string;
}

std::string_view without_blanks(std::string_view text) {
  const auto is_blank = [](char byte) { return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n'; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

/// A test that is quick enough for every line.
bool ends_as_it_starts(std::string_view value) {
  return (value.front() != '{' || value.back() == '}') && (value.front() != '[' || value.back() == ']');
}

[[noreturn]] void refuse_partial_value(std::size_t offset) {
  throw BadData(offset,
                R"(the value is cut short or goes on past its line, so this is not JSON Lines; `jq -c` )"
                R"(writes each value on one line, and format = "lines" takes any text)");
}

/// Looks at each byte of the last line that is not blank, if there is one.
void check_last_value(std::string_view lines) {
  const auto values = without_blanks(lines);
  const auto value = without_blanks(values.substr(whole_line_bytes(values)));
  const std::size_t offset = value.data() - lines.data();
  if (const auto at = value.find('\r'); at != std::string_view::npos) {
    throw BadData(offset + at, R"(lines end in CR alone, not LF or CRLF; convert them with `tr '\r' '\n'`)");
  }
  if (!is_closed(value)) refuse_partial_value(offset);
}

class JsonLines final : public Format {
 public:
  std::optional<Preamble> open(std::string_view start, bool /*whole*/) override {
    const auto mark_bytes = check_encoding(start);
    const auto first = start.find_first_not_of(" \t\r\n", mark_bytes);
    if (first != std::string_view::npos && start.find_first_of("{[\"-0123456789tfn", first) != first) {
      throw BadData(first, R"(the first line is not JSON; remove it, or state format = "lines")");
    }
    return Preamble{.bytes = mark_bytes};
  }

  std::uint64_t find_record(File& file, const RecordSearch& search) override {
    return find_line(file, search.begin, search.end);
  }

  std::size_t decode(std::span<char> bytes, bool last, Sink& sink) override {
    const std::string_view lines(bytes.data(), last ? bytes.size() : whole_line_bytes(bytes));
    refuse_nul(lines);
    // The file's last line can be in any call, since a line end or blank lines may follow it.
    check_last_value(lines);
    return decode_rows(bytes, last, sink, [&](std::string_view line) {
      const auto value = without_blanks(line);
      if (!value.empty() && !ends_as_it_starts(value)) refuse_partial_value(value.data() - bytes.data());
      return value.empty();
    });
  }
};

}  // namespace

std::unique_ptr<Format> make_json_lines() { return std::make_unique<JsonLines>(); }

}  // namespace shoal::files
