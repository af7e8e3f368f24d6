#include "files/reader.hpp"

#include <algorithm>
#include <cassert>
#include <map>

#include "base/units.hpp"
#include "files/archive_stream.hpp"
#include "files/boundaries.hpp"
#include "files/feeder.hpp"
#include "files/file_list.hpp"
#include "files/names.hpp"

namespace shoal::files {
namespace {

/// Passes on one record for each stride of bytes, until it has passed on enough.
class Thinner final : public Sink {
 public:
  Thinner(std::uint64_t count, std::uint64_t stride_bytes, Sink& next)
      : Sink(next.format()), wanted_(count), stride_bytes_(stride_bytes), next_(next) {}

  void put(Records records) override {
    for (const auto& record : records) {
      if (wanted_ != 0 && seen_bytes_ >= due_bytes_) {
        next_.put({&record, 1});
        due_bytes_ += stride_bytes_;
        --wanted_;
      }
      seen_bytes_ += record.size() + 1;
    }
  }

  [[nodiscard]] bool satisfied() const override { return wanted_ == 0; }

 private:
  std::uint64_t wanted_;
  std::uint64_t stride_bytes_;
  std::uint64_t seen_bytes_ = 0;
  std::uint64_t due_bytes_ = 0;
  Sink& next_;
};

}  // namespace

struct Reader::State {
  State(Input source, std::string_view listing) : input(std::move(source)), list(listing) {}

  [[nodiscard]] Load load(const ListedFile& listed) const {
    return load_of(input, listed.path, listed.stamp.size_bytes);
  }

  /// Reads the records that start in a range of the file. A file that is not divisible is read whole.
  void read(const ListedFile& listed, Range range, Feeder& feeder) {
    InputFile file(listed.path, listed.stamp);
    if (input.format == Format::bytes) {
      RangeStream stream(file, {0, file.size()});
      feeder.add_bytes(stream);
    } else if (const auto compression = compression_of(listed.path); compression != Compression::none) {
      auto& stream = archives.try_emplace(compression, compression).first->second;
      stream.open(file);
      feeder.add_records(stream);
    } else {
      RangeStream stream(file, records_starting_in(file, input.records, range));
      feeder.add_records(stream);
    }
  }

  /// The range of a file that lies in a part of the axis.
  [[nodiscard]] static Range range_in(const ListedFile& listed, Range share) {
    const auto [begin, end] = listed.place;
    return {std::max(share.begin, begin) - begin,
            share.end < end ? share.end - begin : listed.stamp.size_bytes};
  }

  /// Takes the first record of each stride, from the one at `offset` on.
  void sample_evenly(const ListedFile& listed, std::uint64_t offset, std::uint64_t stride_bytes, Sink& sink) {
    InputFile file(listed.path, listed.stamp);
    Feeder feeder(buffer, input.records, sink);
    for (auto begin = offset; begin < file.size(); begin += stride_bytes) {
      const auto end = std::min(begin + stride_bytes, file.size());
      auto record = first_record_in(file, input.records, {begin, end});
      // The last stride wraps around, or files of one record each would never be sampled.
      if (record.begin == file.size()) record = first_record_in(file, input.records, {0, offset});
      RangeStream stream(file, record);
      feeder.add_records(stream);
    }
    feeder.flush();
  }

  /// A file that can only be read from its start is sampled there, more densely.
  void sample_start(const ListedFile& listed, std::uint64_t count, std::uint64_t stride_bytes, Sink& sink) {
    constexpr std::uint64_t most_stride_bytes = 16 * kib;
    Thinner thinner(count, std::min(stride_bytes, most_stride_bytes), sink);
    Feeder feeder(buffer, input.records, thinner, most_stride_bytes);
    read(listed, {}, feeder);
    feeder.flush();
  }

  /// Gives back what a long record made the buffer take.
  void release_excess() {
    if (buffer.size() > mib) buffer = {};
  }

  Input input;
  FileList list;
  records::Buffer buffer;
  std::map<Compression, ArchiveStream> archives;
};

Reader::Reader(const Input& input, std::string_view listing)
    : state_(std::make_unique<State>(input, listing)) {}

Reader::~Reader() = default;

void Reader::read(TaskIndex task, Sink& sink) {
  const auto& list = state_->list;
  assert(task < list.deal().tasks);
  const auto share = list.deal().share(task);
  const auto indexes = list.files_in(share);
  Feeder feeder(state_->buffer, state_->input.records, sink);
  for (auto i = indexes.begin; i < indexes.end && !sink.satisfied(); ++i) {
    const auto listed = list[i];
    state_->read(listed, State::range_in(listed, share), feeder);
  }
  feeder.flush();
  state_->release_excess();
}

std::optional<std::string> Reader::sole_file(TaskIndex task) const {
  const auto& list = state_->list;
  const auto indexes = list.files_in(list.deal().share(task));
  if (indexes.end - indexes.begin != 1) return std::nullopt;
  return list[indexes.begin].path;
}

void Reader::sample(std::uint32_t count, Sink& sink) {
  const auto& list = state_->list;
  std::uint64_t total_bytes = 0;
  for (std::uint32_t i = 0; i < list.size(); ++i) total_bytes += state_->load(list[i]).bytes;
  if (count == 0 || total_bytes == 0) return;

  const auto stride_bytes = divide_up(total_bytes, count);
  std::uint64_t offset = 0;  // Of the next sample, from the start of the file at hand.
  for (std::uint32_t i = 0; i < list.size(); ++i) {
    const auto listed = list[i];
    const auto load = state_->load(listed);
    if (offset < load.bytes) {
      const auto samples = divide_up(load.bytes - offset, stride_bytes);
      if (load.divisible) {
        state_->sample_evenly(listed, offset, stride_bytes, sink);
      } else {
        state_->sample_start(listed, samples, stride_bytes, sink);
      }
      offset += samples * stride_bytes;
    }
    offset -= load.bytes;
  }
  state_->release_excess();
}

}  // namespace shoal::files
