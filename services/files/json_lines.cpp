// The `jsonl` format. Values pass unparsed, apart from a look at the two places where files go wrong.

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

class JsonLines final : public Format {
 public:
  std::optional<Preamble> open(std::string_view start, bool /*whole*/) override {
    const auto mark_bytes = check_encoding(start);
    if (const auto end = start.find('\n');
        end != std::string_view::npos && !is_closed(start.substr(0, end))) {
      throw BadData(0,
                    "the first value goes on past its line, so this is not JSON Lines; `jq -c` writes "
                    "each value on one line");
    }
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
    if (last) {
      const auto whole = whole_line_bytes(bytes);
      if (!is_closed({bytes.data() + whole, bytes.size() - whole})) {
        throw BadData(whole, "the last value is cut short");
      }
    }
    return decode_rows(bytes, last, sink, [](std::string_view line) {
      return std::ranges::all_of(line, [](char byte) { return byte == ' ' || byte == '\t' || byte == '\r'; });
    });
  }
};

}  // namespace

std::unique_ptr<Format> make_json_lines() { return std::make_unique<JsonLines>(); }

}  // namespace shoal::files
