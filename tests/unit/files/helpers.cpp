#include "helpers.hpp"

#include <doctest/doctest.h>

#include "base/system.hpp"
#include "base/units.hpp"
#include "files/reader.hpp"
#include "files/writer.hpp"

namespace shoal::files {
namespace {

std::string little_endian(std::uint32_t value, int bytes) {
  std::string text;
  for (int i = 0; i < bytes; ++i) text += static_cast<char>(value >> (8 * i));
  return text;
}

std::uint32_t crc32_of(std::string_view text) {
  std::uint32_t crc = ~0U;
  for (const unsigned char byte : text) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) * 0xedb88320);
  }
  return ~crc;
}

}  // namespace

void Collector::put(Records records) {
  for (const auto record : records) bytes.append(record).append(format().fixed() ? "" : "\n");
}

void Collector::put_block(const Block& block) {
  REQUIRE((format().fixed() ? block.bytes.size() % format().record_bytes == 0 : block.bytes.ends_with('\n')));
  bytes += block.bytes;
}

Strings read_shares(const Input& input, const Listing& listing) {
  Reader reader(input, listing.bytes);
  Strings shares;
  for (TaskIndex task = 0; task < listing.tasks; ++task) {
    Collector collector(input.records);
    reader.read(task, collector);
    shares.push_back(std::move(collector.bytes));
  }
  return shares;
}

Strings read_shares(const Input& input, const SplitGoal& goal, std::uint32_t cores) {
  return read_shares(input, list_input(input, goal, cores));
}

std::string joined(const Strings& pieces) {
  std::string all;
  for (const auto& piece : pieces) all += piece;
  return all;
}

std::string read_whole(const Input& input) { return joined(read_shares(input)); }

std::string contents_of(const std::filesystem::path& path) { return read_file(path, gib); }

std::string random_text(std::mt19937& random, std::size_t size, std::string_view alphabet) {
  std::string text(size, '\0');
  for (auto& c : text) c = alphabet[random() % alphabet.size()];
  return text;
}

std::string gzip_member(std::string_view text, bool with_every_header_field) {
  using namespace std::string_literals;
  std::string member = "\x1f\x8b\x08"s + (with_every_header_field ? '\x1e' : '\0') + "\0\0\0\0\0\x03"s;
  if (with_every_header_field) {
    member += "\x04\0XY\0\0name\0comment\0"s;
    member += little_endian(crc32_of(member), 2);
  }
  auto rest = text;
  do {
    const auto block = rest.substr(0, 0xffff);
    rest.remove_prefix(block.size());
    member += little_endian(rest.empty() ? 1 : 0, 1) + little_endian(block.size(), 2) +
              little_endian(~block.size(), 2);
    member += block;
  } while (!rest.empty());
  return member + little_endian(crc32_of(text), 4) + little_endian(text.size(), 4);
}

Winner write_lease(const Output& output, std::uint64_t token, std::uint64_t lease, TaskIndex first,
                   const Strings& texts) {
  Writer writer(output, {}, token, LeaseId{lease});
  Winner winner{.tasks = {first, first}, .lease = LeaseId{lease}};
  for (const auto& text : texts) {
    writer.begin_task(winner.tasks.end++);
    writer.put_bytes(text);
    winner.bytes += writer.end_task();
  }
  return winner;
}

Publication stage(const Output& output, const Strings& texts, std::uint64_t token) {
  Publication publication{.output = output, .token = token, .tasks = static_cast<TaskIndex>(texts.size())};
  for (TaskIndex first = 0; first < publication.tasks; first += 2) {
    const Strings run(texts.begin() + first, texts.begin() + std::min(first + 2, publication.tasks));
    publication.winners.push_back(write_lease(output, token, first + 1, first, run));
  }
  return publication;
}

void publish(const Publication& publication) { commit({&publication, 1}); }

}  // namespace shoal::files
