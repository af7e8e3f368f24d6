// Users' files: finding their records, unpacking them, and seeing them through views.

#include <algorithm>

#include "files/compression.hpp"
#include "files/listing.hpp"
#include "files/reader.hpp"
#include "files/view_spec.hpp"
#include "fuzz/sinks.hpp"

namespace shoal::fuzz {
namespace {

/// The records of all tasks, in order.
std::string read_in_tasks(const files::Input& input, std::uint32_t tasks) {
  const files::Listing listing = files::list_input(input, {.tasks = tasks}, 1);
  files::Reader reader(input, listing.bytes);
  Kept kept(input.records);
  for (TaskIndex task = 0; task < listing.tasks; ++task) reader.read(task, kept);
  return kept.bytes;
}

/// Takes three bytes.
files::Input choose_format(Bytes& input) {
  constexpr std::array formats{"lines", "csv", "tsv", "jsonl", "fixed"};
  files::Input chosen{.format = formats.at(input.choose(formats.size()))};
  const auto bits = input.take<std::uint8_t>();
  const char mark = input.take<char>();
  if (chosen.format == "fixed") chosen.records = {bits % 16U + 1, 1};
  if (chosen.format != "csv" && chosen.format != "tsv") return chosen;
  if ((bits & 1) != 0) chosen.options["delimiter"] = mark;
  if ((bits & 2) != 0) chosen.options["quote"] = (bits & 4) != 0 ? "'" : "";
  if ((bits & 8) != 0) chosen.options["header"] = (bits & 16) != 0 ? "true" : "false";
  if ((bits & 32) != 0) chosen.options["skip"] = std::to_string(bits >> 6);
  return chosen;
}

std::string packed(std::string_view text, files::Compression compression) {
  static const std::array packers{files::make_packer(files::Compression::gzip),
                                  files::make_packer(files::Compression::zstd)};
  files::Coder& packer = *packers.at(compression == files::Compression::gzip ? 0 : 1);
  std::string member(2 * text.size() + 1024, '\0');
  std::span<char> room(member);
  packer.begin_member();
  while (!packer.step(text, room, true)) continue;
  member.resize(member.size() - room.size());
  return member;
}

void parse_records(Bytes input) {
  files::Input source = choose_format(input);
  const unsigned tasks = 2 + input.choose(24);
  source.patterns = {put_file("plain", input.rest)};
  const auto whole = unless_refused([&] { return read_in_tasks(source, 1); });
  const auto split = unless_refused([&] { return read_in_tasks(source, tasks); });
  // A closer look at the last line of each share may find damage that one task passes on.
  require(split == whole || (!split && source.format == "jsonl"),
          "any split gives the same records, or also refuses them");

  const files::Listing listing = files::list_input(source, {}, 1);
  files::Reader reader(source, listing.bytes);
  Kept sampled(source.records);
  reader.sample(tasks, sampled);
  if (!whole) throw Error(Fault::failed, "the records are damaged");
  if (whole->empty() || listing.tasks != 1) return;
  require(!unless_refused([&] { return reader.blame(0, 0, "it is odd"), true; }),
          "a record can be found again");
}

/// The text is packed in two members, which may part anywhere.
void parse_packed_records(Bytes input) {
  files::Input source = choose_format(input);
  const bool gzip = input.choose(2) == 0;
  const auto compression = gzip ? files::Compression::gzip : files::Compression::zstd;
  const std::size_t wanted_cut = input.take<std::uint8_t>();
  const auto cut = std::min(wanted_cut, input.rest.size());
  source.patterns = {put_file("plain", input.rest)};
  const std::string plain = read_in_tasks(source, 1);
  source.patterns = {
      put_file(gzip ? "packed.gz" : "packed.zst",
               packed(input.rest.substr(0, cut), compression) + packed(input.rest.substr(cut), compression))};
  require(unless_refused([&] { return read_in_tasks(source, 1); }) == plain, "packing changes no record");
}

void parse_archive(Bytes input) {
  const char* name = input.choose(2) == 0 ? "any.gz" : "any.zst";
  // Its records are of one byte, so that a small archive of a huge line takes no memory.
  const files::Input source{.patterns = {put_file(name, input.rest)}, .format = "fixed", .records = {1, 1}};
  class Counter final : public records::BlockSink {
   public:
    using BlockSink::BlockSink;
    void put_block(const Block& block) override { bytes_ += block.bytes.size(); }
    [[nodiscard]] bool satisfied() const override { return bytes_ > (1U << 20); }

   private:
    std::size_t bytes_ = 0;
  } counter(source.records);
  files::Reader(source, files::list_input(source, {}, 1).bytes).read(0, counter);
}

void parse_cut_stream(Bytes input) {
  const std::uint32_t record_bytes = input.choose(8);
  const std::size_t step = 1 + input.choose(64);
  Kept kept({record_bytes, record_bytes});
  for (std::size_t at = 0; at < input.rest.size(); at += step)
    kept.put_bytes(Copy(input.rest.substr(at, step), padding_bytes).view());
  kept.end_bytes();
  const bool lacks_end = record_bytes == 0 && !input.rest.empty() && !input.rest.ends_with('\n');
  require(kept.bytes == std::string(input.rest) + (lacks_end ? "\n" : ""), "a stream may be cut anywhere");

  std::string joined;
  records::for_each_batch(Copy(kept.bytes, padding_bytes).view(), kept.format(), [&](Records batch) {
    for (const auto record : batch) joined.append(record).append(record_bytes == 0 ? "\n" : "");
  });
  require(joined == kept.bytes, "a block's records make up the block");
}

void parse_array(Bytes input) {
  const files::Input source{.patterns = {put_file("array.npy", input.rest)}, .records = {1, 1}};
  const std::string whole = read_in_tasks(source, 1);
  require(input.rest.find(whole) != std::string_view::npos, "an array lies in its file");
  require(unless_refused([&] { return read_in_tasks(source, 3); }) == whole,
          "any split gives the same array");
}

std::string sample_array(std::string_view header, std::size_t bytes) {
  return "\x93NUMPY\x01" + bytes_of('\0') + bytes_of(static_cast<std::uint16_t>(header.size())) +
         std::string(header) + std::string(bytes, 'n');
}

/// Mostly small, and otherwise near a power of two.
std::uint64_t choose_size(Bytes& input) {
  const auto byte = input.take<std::uint8_t>();
  return byte < 128 ? byte % 16 : (std::uint64_t{1} << byte % 64) - byte / 192;
}

files::ViewSpec choose_view(Bytes& input) {
  files::ViewSpec spec{.displacement = choose_size(input),
                       .etype = Element{.bytes = static_cast<std::uint8_t>(1U << input.choose(4))}};
  const unsigned bits = input.choose(16);
  const unsigned parts = 1 + bits % 4;
  if ((bits & 4) != 0) {
    for (auto* sizes : {&spec.shape, &spec.start, &spec.count}) {
      while (sizes->size() < parts) sizes->push_back(choose_size(input));
    }
    return spec;
  }
  spec.extent = choose_size(input);
  while (spec.blocks.size() < parts) spec.blocks.push_back({choose_size(input), choose_size(input)});
  if ((bits & 8) != 0) spec.tiles = choose_size(input);
  return spec;
}

/// Worked out from the spec alone.
bool shows_element(const files::ViewSpec& spec, std::uint64_t index) {
  if (!spec.is_array_block()) {
    return index / spec.extent < spec.tiles.value_or(~std::uint64_t{}) &&
           std::ranges::any_of(
               spec.blocks, [&](auto run) { return index % spec.extent - run.offset < run.length; });
  }
  for (auto axis = spec.shape.size(); axis-- > 0; index /= spec.shape[axis]) {
    if (spec.shape[axis] == 0 || index % spec.shape[axis] - spec.start[axis] >= spec.count[axis])
      return false;
  }
  return index == 0;
}

void parse_view(Bytes input) {
  const files::ViewSpec spec = choose_view(input);
  const Layout layout = files::resolve(spec).whole();
  require(Layout::described(layout.describe()).describe() == layout.describe(),
          "a layout survives its description");

  const std::uint32_t width = spec.etype->bytes;
  const std::string seen = read_in_tasks(
      {.patterns = {put_file("viewed", input.rest)}, .records = {width, width}, .views = {{spec}}}, 3);
  std::string expected;
  for (auto at = *spec.displacement; at + width <= input.rest.size(); at += width) {
    if (shows_element(spec, (at - *spec.displacement) / width)) expected += input.rest.substr(at, width);
  }
  require(seen == expected, "a view shows the elements that it states");
}

}  // namespace

Target file_parsers() {
  // The first digit names the format, and `@` states no option.
  const Seeds texts{"2@,one\r\n\ntwo\tb\nlast",
                    "3@,\xEF\xBB\xBFid,note\r\n1,\"two\nlines\"\r\n\r\n2,\"5\"\" disk\"\n3,5\" disk\n",
                    "3@,sep=;\nname;price\nfig;1,5\nplum;2\n",
                    "3g|A title\na|b\n'x|\ny'|2\n",
                    "4@,a\tb\n1\t2\n\t\n",
                    "5@,{\"a\": [1, \"}\"]}\r\n \n{\"b\": null}",
                    "6C,abcdefghijkl"};
  const auto with_settings = [&](std::string_view settings) {
    Seeds seeds = texts;
    for (std::string& seed : seeds) seed.insert(3, settings);
    return seeds;
  };
  Seeds packed_texts = with_settings("0\x09");
  packed_texts.push_back(with_settings("1\x09")[1]);
  const std::string numbers = "the sixty-four bytes of a file of which a view shows only a few.";
  return {{'r', parse_records, with_settings("7")},
          {'p', parse_packed_records, packed_texts},
          {'z',
           parse_archive,
           {"0" + packed("aaaa\naaaa\n", files::Compression::gzip),
            "1" + packed("ab\n", files::Compression::zstd)}},
          {'s', parse_cut_stream, {"02one\ntwo\n\nthree", "31abcdef"}},
          {'n',
           parse_array,
           {sample_array("{'descr': '<i2', 'fortran_order': False, 'shape': (2, 3), }\n", 12),
            sample_array("{'descr': '>f8', 'fortran_order': True, 'shape': (), }\n", 8)}},
          {'v', parse_view, {"219602413" + numbers, "005451223" + numbers}}};
}

}  // namespace shoal::fuzz
