// Numbers, dates and patterns in text; edges and labelled rows; and what tasks keep on disk.
#include <fcntl.h>
#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "base/system.hpp"
#include "base/units.hpp"
#include "executor/recorder.hpp"
#include "fuzz/sinks.hpp"
#include "operators/decimal.hpp"
#include "operators/pattern.hpp"
#include "shoal/graph.hpp"
#include "shoal/samples.hpp"
#include "shoal/testing.hpp"
#include "supersteps/checkpoint_file.hpp"
#include "supersteps/fields.hpp"
#include "tables/short_numeral.hpp"
#include "tables/spellings.hpp"

namespace shoal::fuzz {
namespace {

/// The standard library's reading of all of the text.
std::optional<double> standard_number(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc{} && end == text.end() && std::isfinite(value) ? std::optional(value)
                                                                           : std::nullopt;
}

void parse_numerals(Bytes input) {
  const Copy first(input.part(), padding_bytes);
  const Copy second(input.rest, padding_bytes);
  const auto value = standard_number(first.view());
  if (!first.view().starts_with('+'))
    require(supersteps::number_in(first.view()) == value,
            "a number is read as the standard library reads it");
  if (const auto whole = supersteps::integer_in(first.view()); whole && value)
    require(static_cast<double>(*whole) == *value, "an integer has its value");

  const auto numeral = operators::leading_numeral(first.view());
  const auto other = operators::leading_numeral(second.view());
  if (const auto other_value = standard_number(second.view()); value && other_value && *value < *other_value)
    require(numeral && other && *numeral < *other, "numerals are ordered by value");

  using operators::Decimal;
  if (!numeral || numeral->magnitude > Decimal::whole_digits ||
      numeral->digits() - numeral->magnitude > Decimal::fraction_digits) {
    return;
  }
  std::vector<char> text(Decimal::max_text_bytes);
  const Copy written({text.data(), Decimal(*numeral).write(text.data())}, padding_bytes);
  require(operators::leading_numeral(written.view()) == numeral, "a decimal is exact");
}

/// A field of a table, and a format of dates.
void parse_field(Bytes input) {
  using namespace tables;
  const Copy copy(trimmed(input.part()), 0);
  const std::string_view field = copy.view();
  const Spellings spellings = spellings_of(field, all_spellings, std::string(input.rest));
  if (field.empty()) return;
  require(!allows(spellings, Spelling::integer) || allows(spellings, Spelling::huge_integer),
          "an integer is also a huge one");
  if (const auto value = standard_number(field))
    require(read_real(field, '.').value_or(*value) == *value, "a real has its value");
  for (const char point : {'.', ','}) {
    const auto spelt = read_number(field, point, std::string::npos);
    if (const auto real = read_real(field, point); real && std::isfinite(*real))
      require(spelt && standard_number(*spelt) == real, "a number keeps its value in SQL");

    if (field.size() > most_inlined_bytes) continue;
    duckdb_string_t inlined{};
    inlined.value.inlined.length = field.copy(inlined.value.inlined.inlined, most_inlined_bytes);
    const ShortNumeral numeral(inlined, point);
    require(!numeral.valid || read_real(field, point) == numeral.real(), "a short numeral has its value");
  }
}

void parse_regular_expression(Bytes input) {
  const auto source = input.part();
  // Repeats make RE2 compile for long.
  if (source.size() > 32 || source.find('{') != std::string_view::npos) return;
  const operators::Pattern pattern(source);
  const Copy text(input.rest, padding_bytes);
  std::string matched;
  pattern.for_each_match(text.view(), [&](std::string_view match) { matched += match; });
  require(matched.empty() || pattern.found_in(text.view()), "a text with a match holds the pattern");
  if (const auto members = pattern.as_runs()) {
    std::string in_runs(input.rest);
    std::erase_if(in_runs, [&](unsigned char byte) { return !members->test(byte); });
    require(matched == in_runs, "runs of bytes are the pattern's matches");
  }
  if (const auto literal = pattern.as_literal();
      literal && input.rest.find(*literal) != std::string_view::npos)
    require(pattern.found_in(text.view()), "a literal is its pattern's match");
}

/// Lines, a table below its header, or numbers.
TestInput choose_gang_input(Bytes input) {
  Input::Shape shape;
  const unsigned kind = input.choose(3);
  if (kind == 1) {
    shape.delimiter = ",;\t"[input.choose(3)];
    std::vector<std::string_view> names;
    supersteps::split_row(input.part(), *shape.delimiter, names);
    shape.columns.assign(names.begin(), names.end());
  } else if (kind == 2) {
    const auto type = static_cast<Element::Kind>(input.choose(3));
    const unsigned power = type == Element::Kind::floating ? 2 + input.choose(2) : input.choose(4);
    shape.element = {type, static_cast<std::uint8_t>(1U << power), input.choose(2) == 1};
    shape.row_length = input.choose(5);
  }
  return {std::string(input.rest), shape};
}

void run_one_rank(const std::function<void(GangTask&)>& body, const TestInput& input,
                  const Options& options = {}) {
  test_gang({.options = {"label", "columns"}, .run = body},
            {.options = options, .inputs = {{"input", input}}, .placement = {.memory_bytes = 16 * mib}});
}

void parse_graph(Bytes input) {
  const unsigned how = input.choose(3);
  run_one_rank(
      [&](GangTask& task) {
        if (how == 2) return read_vertices(task.input(), [](auto /*ids*/) {});
        read_edges(task.input(), how == 1, [&](std::span<const Edge> edges) {
          for (const Edge& edge : edges)
            require(how == 0 || (edge.weight >= 0 && std::isfinite(edge.weight)), "a weight is not negative");
        });
      },
      choose_gang_input(input));
}

void parse_labelled_rows(Bytes input) {
  Options options{{"label", std::string(input.part())}, {"columns", std::string(input.part())}};
  std::erase_if(options, [](const auto& option) { return option.second.empty(); });
  run_one_rank(
      [](GangTask& task) {
        const Samples samples = read_samples(task, true);
        require(samples.signs.empty() || samples.bias_feature < samples.features, "the bias is a feature");
        const auto* sparse = std::get_if<Samples::Sparse>(&samples.rows);
        if (sparse == nullptr) return;
        require(sparse->starts.size() == samples.signs.size() + 1, "each row has a sign");
        for (const auto feature : sparse->features)
          require(feature < samples.features, "features are numbered");
      },
      choose_gang_input(input), options);
}

/// The checksum is put right, so that what lies behind it is reached.
void parse_checkpoint(Bytes input) {
  const std::string bytes = std::string(input.rest) + bytes_of(supersteps::stable_hash(input.rest, 0));
  const auto file = supersteps::CheckpointFile::read(put_file("checkpoint", bytes));
  if (!file) throw Error(Fault::failed, "the checkpoint is damaged");
  for (const auto part : file->parts())
    require(bytes.find(part) != std::string::npos, "a checkpoint's parts lie in its file");
}

std::string sample_checkpoint() {
  supersteps::CheckpointFile::write("checkpoint", std::array<std::string_view, 2>{"state", "mail"});
  const std::string bytes = read_file("checkpoint", mib);
  return bytes.substr(0, bytes.size() - sizeof(std::uint64_t));
}

/// Writes down the calls that it gets.
class CallLog final : public Partitions {
 public:
  CallLog() : Partitions(RecordFormat{}) {}
  void put(Records records) override { text += fmt::format("put {}\n", fmt::join(records, "|")); }
  void put_block(const Block& block) override { text += fmt::format("block {}\n", block.bytes); }
  void put_bytes(std::string_view bytes) override { text += fmt::format("bytes {}\n", bytes); }
  [[nodiscard]] std::uint32_t count() const override { return 2; }
  void scatter(Records records, std::span<const std::uint32_t> partitions) override {
    text += fmt::format("scatter {} {}\n", fmt::join(records, "|"), fmt::join(partitions, "|"));
  }
  void put_message(std::uint32_t partition, std::string_view bytes) override {
    text += fmt::format("message {} {}\n", partition, bytes);
  }

  std::string text;
};

/// Calls are recorded, and the recording is then changed at one place and cut at another.
void parse_recording(Bytes input) {
  const auto place = input.take<std::uint8_t>();
  const auto change = input.take<char>();
  const auto cut = input.take<std::uint8_t>();
  CallLog calls;
  executor::Recorder recorder({}, &calls);
  const Fd file(::open(put_file("recording", "").c_str(), O_RDWR | O_CLOEXEC));
  recorder.begin_task(calls, file.get());
  while (!input.rest.empty()) {
    const unsigned call = input.choose(5);
    const std::array records{input.part(), input.part()};
    if (call == 0) recorder.put(records);
    if (call == 1) recorder.scatter(records, std::array{1U, 0U});
    if (call == 2) recorder.put_block({records[0]});
    if (call == 3) recorder.put_bytes(records[0]);
    if (call == 4) recorder.put_message(1, records[0]);
  }
  recorder.end_task();

  const auto replayed = [](const std::string& path) {
    CallLog again;
    executor::replay(Fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC)).get(), again, &again);
    return again.text;
  };
  require(unless_refused([&] { return replayed("recording"); }) == calls.text,
          "a recording repeats its calls");
  std::string bytes = read_file("recording", mib);
  char& damaged = bytes[place % bytes.size()];
  damaged = static_cast<char>(damaged ^ change);
  bytes.resize(bytes.size() - cut % bytes.size());
  require(replayed(put_file("damaged", bytes)) == calls.text, "damage to a recording is noticed");
}

}  // namespace

Target number_parsers() {
  const std::string pairs = bytes_of(std::array<std::int32_t, 6>{1, 2, 0, 2, 3, 1});
  return {{'n', parse_numerals, {"-12.50\f1e-05", "123456789012345678901\f.5", "7.0\f7"}},
          {'f',
           parse_field,
           {"-1,234.50", "1.234,5e3", "0.30000000000000004", "2024-02-29T23:59:59.5+01:00",
            "31/12/2024 9:05 PM", "true", "3 Mar 2024 +0100\f%d %b %Y %z"}},
          {'x', parse_regular_expression, {"[A-Za-z\\d]+\fsome w\xe9rds é", "a\\.b\fa.b", "^(é|b)*$\fbé"}},
          {'g',
           parse_graph,
           {"10# A comment\n1 2\n30\t40 0.5\n+5,6.0\n", "110dst,src,weight\f1,2,3\n\"4\",5,6e0\n", "207\n8\n",
            "121205" + pairs}},
          {'l',
           parse_labelled_rows,
           {"\f\f0+1 qid:3 1:0.5 7:2 # A comment\n-1 3:1e2 2:1\n", "y\f\f10a,y,b\f1,0,2.5\n3,1,4\n",
            "\f\f21205" + pairs}},
          {'c', parse_checkpoint, {sample_checkpoint()}},
          {'r', parse_recording, {std::string(3, '\0') + "2a\fb\f3c\fd\f4e\n\f\f5f\f\f6g"}}};
}

}  // namespace shoal::fuzz
