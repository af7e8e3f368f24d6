#include "shoal/format.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "base/units.hpp"
#include "files/reader.hpp"
#include "helpers.hpp"
#include "support/errors.hpp"
#include "support/scratch.hpp"

namespace shoal::files {
namespace {

using namespace std::string_literals;
using test::contains;
using test::error_of;

/// The rows of CSV, a byte at a time, by the states of Python's reader. Nothing if a quote stays open.
/// Where text follows a quoted field of several lines, which is refused, it mends `text` with a comma.
std::optional<std::string> reference_rows(std::string& text) {
  enum class State { field_start, plain, quoted, after_quote } state = State::field_start;
  std::string rows;
  std::string row;
  bool has_value = false;
  bool spans_lines = false;
  text += '\n';
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (state == State::after_quote && text[i] != '"' && std::exchange(spans_lines, false) &&
        text[i] != ',' && text[i] != '\n' && text.compare(i, 2, "\r\n") != 0) {
      text.insert(i, ",");
    }
    const char byte = text[i];
    if (state == State::quoted) {
      row += byte == '\n' ? hidden_line_feed : byte;
      state = byte == '"' ? State::after_quote : state;
      has_value = has_value || byte != '"';
      spans_lines = spans_lines || byte == '\n';
    } else if (byte == '\n') {
      // Of empty fields, a lone quoted one counts, and so does a mixture of quoted and bare ones.
      const auto quotes = std::ranges::count(row, '"');
      const bool is_marked = row == "\"\"" || (quotes != 0 && quotes / 2 <= std::ranges::count(row, ','));
      if (std::exchange(has_value, false) || is_marked) rows += row + '\n';
      row.clear();
      state = State::field_start;
    } else if (text.compare(i, 2, "\r\n") != 0) {
      row += byte;
      const bool opens = byte == '"' && state == State::field_start;
      has_value = has_value || (!opens && byte != ',');
      state = byte == ','                            ? State::field_start
              : byte == '"' && state != State::plain ? State::quoted
                                                     : State::plain;
    }
  }
  text.pop_back();
  return state == State::quoted ? std::nullopt : std::optional(rows);
}

/// Each task's share, as a command gets it.
/// One reader knows where its last task ended, and readers that are `apart` do not.
Strings command_shares(const Input& input, bool apart = false) {
  const auto listing = list_input(input, {}, 2);
  std::unique_ptr<Reader> reader;
  Strings shares;
  for (TaskIndex task = 0; task < listing.tasks; ++task) {
    if (!reader || apart) reader = std::make_unique<Reader>(input, listing.bytes);
    Collector collector;
    RowWriter writer(reader->rows_for(task), collector);
    reader->read(task, writer);
    shares.push_back(collector.bytes);
  }
  return shares;
}

std::string table_in(const std::string& name, std::string_view bytes, Options options = {}) {
  test::write_text(name, bytes);
  std::string table;
  const auto error =
      error_of([&] { table = joined(command_shares({.patterns = {name}, .options = std::move(options)})); });
  return error == "no error" ? table : error;
}

TEST_CASE("random CSV under random splits gives the reference's rows, whatever its quotes") {
  const test::Scratch scratch;
  for (unsigned seed = 0; seed < 600; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const bool large = seed % 40 == 0;
    std::string body;
    for (auto runs = 1 + random() % 4; runs > 0; --runs) {
      constexpr std::array alphabets{"\"\"\",\n\n\raé", "\",\n", "ab,\n", "abcdefgh,,\r\n\""};
      body +=
          random_text(random, random() % (large ? 200'000 : 50), alphabets.at(random() % alphabets.size()));
    }
    const auto expected = reference_rows(body);
    const auto text = (seed % 2 == 0 ? "\xef\xbb\xbf" : "") + "\"h\n1\"\r\n"s + body;
    const auto name = seed % 7 == 0 ? "in.csv.gz" : "in.csv";
    test::write_text(name, seed % 7 == 0 ? gzip_member(text) : text);
    const Input input{.patterns = {name},
                      .split = every(large ? 3000 + random() % 300'000 : 1 + random() % 40),
                      .options = {{"skip", "0"}, {"delimiter", ","}}};
    const auto listing = list_input(input, {}, 2);
    CHECK(rows_of(listing.bytes).header == "\"h\n1\"\n");

    // An executor may get any tasks, in any order.
    std::vector<TaskIndex> order(listing.tasks);
    std::iota(order.begin(), order.end(), 0);
    if (seed % 3 == 0) std::ranges::shuffle(order, random);
    Strings shares(listing.tasks);
    Reader reader(input, listing.bytes);
    const auto error = error_of([&] {
      for (const auto task : order) {
        Collector collector;
        reader.read(task, collector);
        shares[task] = collector.bytes;
      }
    });
    REQUIRE(contains(error, expected ? "no error" : "is not closed"));
    if (expected) CHECK((joined(shares) == *expected));
  }
}

TEST_CASE("a quoted field that looks like rows and spans many splits is one row") {
  const test::Scratch scratch;
  const auto row = "1,\"" + joined(Strings(100'000, "2,plain\n")) + "\"\n";
  test::write_text("in.csv", "a,b\n" + row + "3,c\n");
  const auto shares = command_shares({.patterns = {"in.csv"}, .split = every(1000)});
  CHECK((shares.front() == "a,b\n" + row));
  CHECK(shares[400] == "a,b\n");
  CHECK(shares.back() == "a,b\n3,c\n");
}

TEST_CASE(
    "a row of several lines past the usual limit is refused at any split, unless long rows are stated") {
  const test::Scratch scratch;
  const auto row = "1,\"" + joined(Strings(10 * mib / 8, "2,plain\n")) + "\"\n";
  test::write_text("in.csv", "a,b\n0,z\n" + row + "3,c\n");
  for (const auto split_bytes : {mib, 9 * mib, 64 * mib}) {
    Input input{.patterns = {"in.csv"}, .split = every(split_bytes)};
    const auto error = error_of([&] { command_shares(input, true); });
    CHECK(contains(error, "in line 3, a quote makes this row run over several lines and more than 8 MiB"));
    input.options = {{"long_rows", "true"}, {"header", "false"}};
    CHECK((joined(command_shares(input, true)) == "a,b\n0,z\n" + row + "3,c\n"));
  }
}

TEST_CASE(
    "a long row is named as the cause by its task, even if that stops early, and by one that misreads it") {
  const test::Scratch scratch;
  test::write_text("1.csv", "a,b\n0,z\n");
  test::write_text("2.csv", "a,b\n" + joined(Strings(mib / 8, "1,plain\n")) + "1,\"" +
                                joined(Strings(12 * mib / 8, "2,plain\n")) + "\"\n");
  const Input input{.patterns = {"."}};
  const auto listing = list_input(input, {.tasks = 4}, 2);
  Collector collector;
  collector.enough_bytes = 1;
  CHECK(contains(error_of([&] { Reader(input, listing.bytes).read(0, collector); }), "long_rows = true"));
  Collector all;
  CHECK(contains(error_of([&] { Reader(input, listing.bytes).read(3, all); }), "long_rows = true"));
}

TEST_CASE("a long quoted field of one line needs no option, though its last quote could open one") {
  const test::Scratch scratch;
  const auto table = "1,\"" + std::string(10 * mib, 'x') + ",\"\n" + joined(Strings(mib / 4, "2,plain\n"));
  test::write_text("in.csv", table);
  const Input input{.patterns = {"in.csv"}, .split = every(11 * mib), .options = {{"header", "false"}}};
  const auto shares = command_shares(input, true);
  CHECK((joined(shares) == table));
  CHECK(shares.back().size() == table.size() - 11 * mib - 6);
}

TEST_CASE("tables as spreadsheets save them give the rows of a clean one") {
  const test::Scratch scratch;
  const std::string clean = "id,note\n1,\"x\r\ny\"\n2,5\" disk\n";
  CHECK(table_in("a.csv", "\xef\xbb\xbfid,note\r\n1,\"x\r\ny\"\r\n2,5\" disk") == clean);
  CHECK(table_in("a.CSV", "\n,\nid,note\n  \n1,\"x\r\ny\"\n\"\",\"\"\r\n2,5\" disk\n,\n") == clean);
  CHECK(table_in("a.csv", "sep=,\r\n" + clean) == clean);
  CHECK(table_in("a.csv", "Report\n\n" + clean, {{"skip", "2"}}) == clean);
  CHECK(table_in("a.csv", "a;b\n1,5;\"x\n\n\"\n;\n") == "a;b\n1,5;\"x\n\n\"\n");
  CHECK(table_in("a.tsv", "a\tb\n\t\n1\t\"x\n\n\"\n") == "a\tb\n1\t\"x\n\n\"\n");
  CHECK(table_in("a.tsv", "a\tb\n1\t\"x\n\n", {{"quote", ""}}) == "a\tb\n1\t\"x\n");
  CHECK(table_in("a.csv", ",value\n0,1\n1,2\n") == ",value\n0,1\n1,2\n");
  CHECK(table_in("a.csv", "only,header") == "only,header\n");
  CHECK(table_in("a.csv", "").empty());
}

TEST_CASE("a damaged or ambiguous table fails with the place and the remedy") {
  const test::Scratch scratch;
  CHECK(contains(table_in("a.csv", "a,b\n1,2\n3,\"x\n4,y\n"), "\"a.csv\", at byte 8: in line 3, a quote"));
  CHECK(contains(table_in("a.csv.gz", gzip_member("a,b\n1,2\n3,\"x")), "once unpacked, in line 3, a quote"));
  CHECK(contains(table_in("a.csv", "a,b\n1,\0\n"s), "at byte 6: in line 2, a NUL"));
  CHECK(contains(table_in("a.csv", "a,b\r1,2\r"), "CR alone"));
  CHECK(contains(table_in("a.csv", "Sales,\n,\na,b\n1,2\n"),
                 "\"Sales,\", looks like a title above the header; state skip = 2"));
  CHECK(contains(table_in("a.csv",
                          "\xff\xfe"
                          "a\0"s),
                 "UTF-16"));
  CHECK(contains(table_in("a.csv", "a\n", {{"delimiter", "ab"}}), "one ASCII character"));
  CHECK(contains(table_in("a.txt", "a\n", {{"header", "true"}}), "no option \"header\""));
}

TEST_CASE("the advice about a title shows the row that it would make the header") {
  const test::Scratch scratch;
  for (const auto& [text, advice] : {
           std::pair{"# made by x\n# units: m, s\na,b\n1,2\n",
                     R"(skip = 2 if the header is "a,b", or skip = 1)"},
           {"# x,y\na,b\n1,2\n", R"(skip = 1 if the header is "a,b", or skip = 0)"},
           {"Exported by Ann, 3 May\na,b\n1,2\n", R"(skip = 1 if the header is "a,b", or skip = 0)"},
           {"Exported by Ann, 3 May\na,b\nc,d\ne,f\n", R"(skip = 1 if the header is "a,b")"},
           {"Ann,May\na,b,c\n1,2,x\n", R"(skip = 1 if the header is "a,b,c")"},
           {"Report\nFrom,2024-05-01\nTo,2024-05-31\n\nid,v\n1,2\n", R"(skip = 4 if the header is "id,v")"},
           {"Preis\r\n1,5\r\n2,25\r\n", R"(for one column with decimal commas, state delimiter = ";")"},
       }) {
    CAPTURE(text);
    CHECK(contains(table_in("a.csv", text), advice));
    CHECK(table_in("a.csv", text, {{"skip", "0"}}).starts_with(std::string_view(text, 5)));
  }
  for (const std::string text :
       {"#,name\n1,a\n", "a, b\n1,2\n3,4\n", "a, b\nc, d\n1, 2\n", "a,b\nm,s\n1,2\n"})
    CHECK(table_in("a.csv", text) == text);
}

TEST_CASE("the delimiter is the one that fits the first rows, and two that fit are refused") {
  const test::Scratch scratch;
  const auto delimiter_in = [](std::string_view text) {
    test::write_text("a.csv", text);
    return rows_of(list_input({.patterns = {"a.csv"}, .options = {{"skip", "titles"}}}, {}, 2).bytes)
        .delimiter;
  };
  CHECK(delimiter_in("Artikel;Preis, netto\nA;1,5\nB;2\n") == ';');
  CHECK(delimiter_in("Artikel;Preis, netto;Menge\nA;1,5;2\n") == ';');
  CHECK(delimiter_in("Report, May\nOrt;Preis\nBonn;1,5\nUlm;2,5\n") == ';');
  CHECK(delimiter_in("(a || b),c\nx,1\n") == ',');
  for (const char* text : {"Artikel;Preis, netto\nA;1,5\nB;2,25\n", "a, netto;a, brutto\n1,5;2,5\n"}) {
    CHECK(contains(table_in("a.csv", text), R"(state delimiter = "," or ";")"));
    CHECK(table_in("a.csv", text, {{"delimiter", ";"}}) == text);
  }
}

TEST_CASE("a query's one column keeps the empty lines that a row follows, at every split size") {
  const test::Scratch scratch;
  const std::string text = "k\n\n1\r\n\r\n\n\"a\n\nb\"\n\n\n\n2\n  \n\"\"\n\n\r\n\n";
  test::write_text("a.csv", text);
  for (std::uint64_t size = 1; size <= text.size(); ++size) {
    CHECK(read_whole({.patterns = {"a.csv"}, .split = every(size), .options = {{"null_rows", "inner"}}}) ==
          "\n1\n\n\n\"a\0\0b\"\n\n\n\n2\n\"\"\n"s);
  }
}

/// The error that reading a text gives, which must be the same at every split size.
std::string error_at_every_split(const std::string& name, std::string_view text,
                                 const Options& options = {}) {
  test::write_text(name, text);
  const auto error_at = [&](std::uint64_t size) {
    return error_of([&] { read_whole({.patterns = {name}, .split = every(size), .options = options}); });
  };
  auto error = error_at(text.size());
  const auto step = 1 + text.size() / 64;
  for (auto size = step; size < text.size(); size += step) CHECK(error_at(size) == error);
  return error;
}

TEST_CASE("zeros at the start of a table are not taken for its header") {
  const test::Scratch scratch;
  CHECK(contains(table_in("a.csv", std::string(4091, '\0') + "1,2\n3,4\n"), "at byte 0: a NUL"));
  CHECK(contains(table_in("a.csv", std::string(100'000, '\0')), "at byte 0: a NUL"));
  CHECK(contains(table_in("a.csv", "a\0\nb\n"s, {{"skip", "1"}}), "at byte 1: in line 1, a NUL"));
}

TEST_CASE("two stray quotes do not swallow the rows between them") {
  const test::Scratch scratch;
  for (const std::size_t rows : {0, 5000}) {
    const auto text = "a\tb\n" + joined(Strings(rows, "0\tx\n")) + "1\t\"Hello\n2\tb\n3\ta 5\" disk\n";
    const auto error = error_at_every_split("a.tsv", text);
    CHECK(contains(error, "in line " + std::to_string(rows + 2) + ", a quote runs on"));
    CHECK(error.ends_with("state quote = \"\""));
    CHECK((table_in("a.tsv", text, {{"quote", ""}}) == text));
  }
  CHECK(error_at_every_split("a.csv", "a,b\n\"x\n\"\" y\",\"z\" 1\n2,\"\n\"\r\n") == "no error");
}

TEST_CASE("a last row with too few fields and no line end is cut short") {
  const test::Scratch scratch;
  CHECK(contains(error_at_every_split("a.csv", "a,b,c\n1,2,3\n4,5"),
                 "at byte 12: in line 3, the last row is cut short, with 2 of 3 fields"));
  CHECK(contains(error_at_every_split("a.csv", "1,2\n\"3,\n4\"", {{"header", "false"}}), "1 of 2 fields"));
  for (const char* whole : {"a,b,c\n1,2,3\n4,5\n", "a,b,\n1,2\n3,4", "a,b\n5\" x,6", "a,b\n1,2\n "}) {
    CHECK(error_at_every_split("a.csv", whole) == "no error");
  }
}

TEST_CASE("JSON that is not one whole value a line fails") {
  const test::Scratch scratch;
  for (const char* text : {"{}\n{\"a\":\n", "{}\n{\"a\":{}\r\n\n \n", "{}\n{\"a\n{}\n", "{}\n\"a\n"}) {
    CHECK(contains(error_at_every_split("a.jsonl", text), "at byte 3: in line 2, the value is cut short"));
  }
  CHECK(contains(error_at_every_split("a.jsonl", "\n{\n  \"a\": 1\n}\n"), "not JSON Lines"));
  CHECK(contains(error_at_every_split("a.jsonl", "{}\r{}\r"), "CR alone"));
  CHECK(contains(error_at_every_split("a.jsonl", "{}\n\0\0{}\n"s), "a NUL"));
}

TEST_CASE("files that share a task share one header, and must agree on it") {
  const test::Scratch scratch;
  test::write_text("in/a.csv", "\n");
  test::write_text("in/a2.csv", ",,\n");
  test::write_text("in/b.csv", "\xef\xbb\xbfx,y\r\n1,2");
  test::write_text("in/c.csv.gz", gzip_member("x,y\n3,4\n"));
  CHECK(command_shares({.patterns = {"in"}}) == Strings{"x,y\n1,2\n3,4\n"});
  CHECK(command_shares({.patterns = {"in"}, .options = {{"header", "false"}}}) ==
        Strings{"x,y\n1,2\nx,y\n3,4\n"});
  test::write_text("in/d.csv", "y,x\n6,5\n");
  CHECK(contains(error_of([] { command_shares({.patterns = {"in"}}); }),
                 "\"in/d.csv\", at byte 0: the header is \"y,x\""));
  CHECK(command_shares({.patterns = {"in"}, .split = {.rule = Split::Rule::file}}).back() == "y,x\n6,5\n");
  const Input by_file{.patterns = {"in"}, .split = {.rule = Split::Rule::file}};
  CHECK(contains(error_of([&] { read_whole(by_file); }), "only a command that reads one file a task"));
  test::write_text("in/e.txt", "notes\n");
  CHECK(contains(error_of([] { command_shares({.patterns = {"in"}}); }), "\"in/e.txt\" is lines"));
}

TEST_CASE("JSON Lines are read once at every split size, without blank lines") {
  const test::Scratch scratch;
  const std::string text = "\xef\xbb\xbf{\"a\":\"é\\\"{\"}\r\n\r\n \n[1]\n{}";
  test::write_text("in.jsonl", text);
  for (std::uint64_t size = 1; size <= text.size(); ++size) {
    CHECK(read_whole({.patterns = {"in.jsonl"}, .split = every(size)}) == "{\"a\":\"é\\\"{\"}\n[1]\n{}\n");
  }
  CHECK(contains(table_in("a.ndjson", "{}\n{\"a\":[1"), "at byte 3: in line 2, the value is cut short"));
  CHECK(contains(table_in("a.jsonl", "// exported\n{}\n"), "first line is not JSON"));
  CHECK(contains(table_in("a.jsonl", "[\n  {}\n]\n"), "not JSON Lines"));
}

TEST_CASE("a file of rows keeps one header if all tasks start with it") {
  for (const std::string name : {"out", "out.gz", "out.zst"}) {
    const test::Scratch scratch;
    const auto written = [&](const Strings& texts) {
      publish(
          stage({.kind = Output::Kind::file, .path = name, .overwrite = true, .one_header = true}, texts));
      return read_whole({.patterns = {name}});
    };
    CHECK(written({"a,\"b\nc\"\n1,2\n", "a,\"b\nc\"\n", "", "a,\"b\nc\"\n3,4\n"}) ==
          "a,\"b\nc\"\n1,2\n3,4\n");
    CHECK(written({"", "5\",b\n1\n", "5\",b\n2\n"}) == "5\",b\n1\n2\n");
    CHECK(written({"a\n2\n", "a\n", "b\n"}) == "a\n2\na\nb\n");
    CHECK(written({"12\n", "12\n"}) == "12\n12\n");
    CHECK(written({"", ""}).empty());
  }
}

/// FASTA: a record is a `>` line and the lines up to the next one. It becomes `name<TAB>sequence`.
class Fasta final : public Format {
 public:
  std::uint64_t find_record(File& file, const RecordSearch& search) override {
    auto offset = search.begin;
    while (offset < search.end && file.peek(offset).front() != '>') ++offset;
    return offset;
  }

  std::size_t decode(std::span<char> bytes, bool last, Sink& sink) override {
    const std::string_view text(bytes.data(), bytes.size());
    std::size_t used = 0;
    for (std::size_t end = 0; used < text.size(); used = end) {
      if (text[used] != '>') throw BadData(used, "a name is missing");
      end = std::min(text.find('>', used + 1), text.size());
      if (end == text.size() && !last) break;
      std::string record(text.substr(used + 1, end - used - 1));
      record.at(record.find('\n')) = '\t';
      std::erase(record, '\n');
      record.reserve(record.size() + padding_bytes);
      sink.put(std::array{std::string_view(record)});
    }
    return used;
  }
};

TEST_CASE("a user's format is chosen by extension, split, unpacked and blamed like any other") {
  const test::Scratch scratch;
  auto formats = built_in_formats();
  formats["fasta"] = {.kind = FormatDefinition::Kind::divisible,
                      .extensions = {".fa"},
                      .make = [](const Options&, RecordFormat) { return std::make_unique<Fasta>(); }};
  const auto read = [&](std::uint64_t split_bytes) {
    const Input input{.patterns = {"."}, .split = every(split_bytes)};
    const auto listing = list_input(input, {}, 2, formats);
    Reader reader(input, listing.bytes, formats);
    Collector collector;
    for (TaskIndex task = 0; task < listing.tasks; ++task) reader.read(task, collector);
    return collector.bytes;
  };
  test::write_text("a.fa", ">one\nAC\nGT\n>two\nT\n");
  test::write_text("b.fa.gz", gzip_member(">three\nG\n"));
  for (std::uint64_t size = 1; size < 20; ++size) CHECK(read(size) == "one\tACGT\ntwo\tT\nthree\tG\n");
  test::write_text("c.fa", "AC\n");
  CHECK(error_of([&] { read(mib); }) == "\"./c.fa\", at byte 0: a name is missing");
}

}  // namespace
}  // namespace shoal::files
