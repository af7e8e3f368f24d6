#include <doctest/doctest.h>

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "records/buffer.hpp"
#include "records/writer.hpp"
#include "support/errors.hpp"

namespace shoal::records {
namespace {

using namespace std::string_view_literals;
using Texts = std::vector<std::string>;

struct Collector final : Sink {
  using Sink::Sink;
  void put(Records records) override { seen.insert(seen.end(), records.begin(), records.end()); }
  Texts seen;
};

Texts random_records(std::mt19937& random, RecordFormat format) {
  const std::string_view alphabet = format.fixed() ? "a\r\t\0\xff\n"sv : "a\r\t\0\xff"sv;
  const std::size_t longest = std::size_t{1} << random() % 14;
  Texts records(random() % (longest > 100 ? 30 : 3000));
  for (std::string& record : records) {
    record.resize(format.fixed() ? format.record_bytes : random() % longest);
    for (char& byte : record) byte = alphabet[random() % alphabet.size()];
  }
  return records;
}

std::string padded(std::string_view text) { return std::string(text).append(padding_bytes, '\n'); }

void stream(std::string_view bytes, Sink& sink) { sink.put_bytes({padded(bytes).data(), bytes.size()}); }

constexpr std::array formats{RecordFormat{}, RecordFormat{1, 1}, RecordFormat{37, 5}};

TEST_CASE("a stream gives the same records wherever it is cut") {
  std::mt19937 random(2);
  for (std::size_t round = 0; round < 90; ++round) {
    const RecordFormat format = formats[round % formats.size()];
    const Texts records = random_records(random, format);
    std::string bytes;
    for (const std::string& record : records) bytes.append(record).append(format.fixed() ? "" : "\n");

    Collector sink(format);
    const std::size_t longest_piece = std::size_t{2} << random() % 16;
    for (std::string_view rest = bytes; !rest.empty();) {
      const std::string_view piece = rest.substr(0, random() % longest_piece);
      stream(piece, sink);
      rest.remove_prefix(piece.size());
    }
    sink.end_bytes();
    REQUIRE(sink.seen == records);
  }
}

TEST_CASE("a last line needs no line feed") {
  Collector sink(RecordFormat{});
  stream("a\n\nb", sink);
  sink.end_bytes();
  CHECK(sink.seen == Texts{"a", "", "b"});
}

TEST_CASE("a stream that ends inside a fixed-size record is refused") {
  Collector sink({4, 1});
  stream("abcdef", sink);
  CHECK(test::contains(test::error_of([&] { sink.end_bytes(); }), "2 bytes into a record of 4 bytes"));
}

TEST_CASE("a writer passes on every record, even one that is longer than its block") {
  std::mt19937 random(3);
  for (std::size_t round = 0; round < 60; ++round) {
    Collector sink(formats[round % formats.size()]);
    const Texts records = random_records(random, sink.format());
    Writer writer(sink, 1 + random() % 500);
    for (const std::string& record : records) writer.add({padded(record).data(), record.size()});
    writer.flush();
    REQUIRE(sink.seen == records);
  }
}

TEST_CASE("a buffer keeps its contents as it grows from the heap into huge pages") {
  Buffer buffer;
  std::string expected;
  for (std::size_t size = 1; size < 9'000'000; size *= 3) {
    buffer.reserve(size);
    REQUIRE((std::string_view(buffer.data(), expected.size()) == expected));
    expected.resize(size, static_cast<char>(size));
    std::ranges::copy(padded(expected), buffer.data());
  }
}

TEST_CASE("a zeroed buffer holds only zeros, whatever its size") {
  for (const std::size_t size : {100, 3'000'000}) {
    std::fill_n(Buffer(size).data(), size, 'x');
    const Buffer buffer = Buffer::zeroed(size);
    CHECK(std::string_view(buffer.data(), size).find_first_not_of('\0') == std::string_view::npos);
  }
}

}  // namespace
}  // namespace shoal::records
