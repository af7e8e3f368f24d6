#include "executor/recorder.hpp"

#include <xxhash.h>

#include <cstring>
#include <vector>

#include "base/error.hpp"
#include "base/system.hpp"
#include "base/units.hpp"
#include "records/buffer.hpp"

namespace shoal::executor {

/// For records, `number` lengths and any targets come first, and then their bytes.
struct Recorder::Header {
  Call call = Call::end;
  std::uint32_t number = 0;  ///< Of records, or a partition's.
  std::uint64_t bytes = 0;
  std::uint64_t checksum = 0;

  [[nodiscard]] std::uint64_t checksum_with(std::string_view body) const {
    return XXH3_64bits_withSeed(body.data(), body.size(),
                                std::uint64_t{number} << 32 | static_cast<std::uint32_t>(call));
  }
};

namespace {

constexpr std::size_t recording_write_bytes = mib;
constexpr std::string_view cannot_record = "cannot keep the task's result";

template <class Value>
std::string_view bytes_of(std::span<const Value> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

void pack(Records records, std::span<const std::uint32_t> targets, std::string& packed) {
  packed.clear();
  for (const auto record : records) {
    const auto length = static_cast<std::uint32_t>(record.size());
    packed += bytes_of(std::span(&length, 1));
  }
  packed += bytes_of(targets);
  for (const auto record : records) packed += record;
}

}  // namespace

void Recorder::begin_task(Sink& sink, int file) {
  sink_ = &sink;
  file_ = file;
  unwritten_.clear();
}

void Recorder::end_task() { note(Call::end, 0, {}); }

void Recorder::note(Call call, std::size_t number, std::string_view bytes) {
  Header header{call, static_cast<std::uint32_t>(number), bytes.size()};
  header.checksum = header.checksum_with(bytes);
  unwritten_.append(bytes_of(std::span<const Header>(&header, 1))).append(bytes);
  if (unwritten_.size() < recording_write_bytes && call != Call::end) return;
  write_all(file_, unwritten_, cannot_record);
  unwritten_.clear();
}

void Recorder::put(Records records) {
  pack(records, {}, packed_);
  note(Call::put, records.size(), packed_);
  sink_->put(records);
}

void Recorder::scatter(Records records, std::span<const std::uint32_t> targets) {
  pack(records, targets.first(std::min(targets.size(), records.size())), packed_);
  note(targets.empty() ? Call::put : Call::scatter, records.size(), packed_);
  partitions_->scatter(records, targets);
}

void Recorder::put_block(const Block& block) {
  note(Call::put_block, 0, block.bytes);
  sink_->put_block(block);
}

void Recorder::put_bytes(std::string_view bytes) {
  note(Call::put_bytes, 0, bytes);
  sink_->put_bytes(bytes);
}

void Recorder::put_message(std::uint32_t partition, std::string_view bytes) {
  note(Call::put_message, partition, bytes);
  partitions_->put_message(partition, bytes);
}

void replay(int file, Sink& sink, Partitions* partitions) {
  using Call = Recorder::Call;
  constexpr std::string_view what = "cannot read the task's kept result";
  records::Buffer buffer;
  std::vector<std::string_view> records;
  for (std::uint64_t offset = 0;;) {
    Recorder::Header header;
    offset += read_at(file, {reinterpret_cast<char*>(&header), sizeof header}, offset, what);
    const auto bytes = std::min<std::uint64_t>(header.bytes, 16 * gib);
    buffer.reserve(bytes);
    const std::string_view body(buffer.data(), read_at(file, {buffer.data(), bytes}, offset, what));
    offset += body.size();
    if (header.checksum != header.checksum_with(body))
      fail(Fault::failed, "the task's kept result is damaged; run the job without --resume");

    if (header.call == Call::end) return;
    if (header.call == Call::put_block) sink.put_block({body});
    if (header.call == Call::put_bytes) sink.put_bytes(body);
    if (header.call == Call::put_message) partitions->put_message(header.number, body);
    if (header.call != Call::put && header.call != Call::scatter) continue;

    const std::span lengths(buffer.as<const std::uint32_t>(), header.number);
    const std::span targets(lengths.data() + lengths.size(),
                            header.call == Call::scatter ? header.number : 0);
    std::size_t start = lengths.size_bytes() + targets.size_bytes();
    records.clear();
    for (const auto length : lengths)
      records.push_back(body.substr(std::exchange(start, start + length), length));
    header.call == Call::put ? sink.put(records) : partitions->scatter(records, targets);
  }
}

}  // namespace shoal::executor
