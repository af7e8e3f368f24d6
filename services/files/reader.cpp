#include "files/reader.hpp"

#include <algorithm>
#include <cassert>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "files/decoder.hpp"
#include "files/file_list.hpp"
#include "files/formats.hpp"
#include "files/pipe_sink.hpp"
#include "files/prefetcher.hpp"
#include "files/record_finder.hpp"
#include "files/viewed_file.hpp"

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

/// Joins the short blocks of small files, since each block may cost the next sink a system call.
class BlockJoiner final : public Sink, public PipeSink {
 public:
  explicit BlockJoiner(Sink& next)
      : Sink(next.format()), next_(next), pipe_(PipeSink::of(next)), joined_(next) {}

  void put(Records records) override {
    joined_.flush();
    next_.put(records);
  }

  void put_block(const Block& block) override {
    constexpr std::size_t most_joined_bytes = 32 * kib;
    if (const auto size = block.bytes.size(); size <= most_joined_bytes) {
      char* const room = joined_.reserve(size);
      joined_.commit(room + block.bytes.copy(room, size));
      return;
    }
    joined_.flush();
    next_.put_block(block);
  }

  void put_bytes(std::string_view bytes) override {
    joined_.flush();
    next_.put_bytes(bytes);
  }

  std::size_t splice(int fd, std::optional<std::uint64_t> offset, std::size_t bytes) override {
    joined_.flush();
    return pipe_->splice(fd, offset, bytes);
  }

  void end_bytes() override { next_.end_bytes(); }
  void finish() override { joined_.flush(); }
  [[nodiscard]] bool satisfied() const override { return next_.satisfied(); }

 private:
  [[nodiscard]] bool reaches_pipe() const override { return pipe_ != nullptr; }

  Sink& next_;
  PipeSink* pipe_;
  records::Writer joined_;
};

std::string quote_header(std::string_view header) { return quote(header.substr(0, header.size() - 1)); }

}  // namespace

struct Reader::State {
  State(Input source, std::string_view listing, const FormatRegistry& formats)
      : input(std::move(source)),
        list(listing),
        rows(rows_of(listing)),
        format(find_format(list.format(), formats).second),
        viewed(is_viewed(input, format)),
        decoder(input, format) {}

  [[nodiscard]] Load load(const ListedFile& listed) const {
    if (viewed) return {.bytes = listed.stamp.size_bytes};
    return load_of(format, listed.path, listed.stamp.size_bytes);
  }

  [[nodiscard]] std::uint32_t view_index(TaskIndex task) const { return input.views.one_a_task ? task : 0; }

  View view(InputFile& file, std::uint32_t index) {
    return view_of(input.views.empty() ? ViewSpec{} : input.views.specs.at(index), decoder.open(file), file);
  }

  void read_records(const ListedFile& listed, TaskIndex task, Opener& opener, Decoder& through,
                    Sink& sink) const {
    InputFile file(listed.path, listed.stamp, &opener);
    const auto& header = through.open(file).header;
    if (!header.empty() && header != rows.header && task != task_with_own_header) {
      const auto* remedy = input.split.rule == Split::Rule::file
                               ? "only a command that reads one file a task gets it under its own, so give "
                                 "each header a stage, or state"
                               : R"(state split = "file" to give a command each file under its own, or)";
      file.fail_at(0, fmt::format("the header is {}, but an earlier file's is {}; {} header = false if they "
                                  "have none",
                                  quote_header(header), quote_header(rows.header), remedy));
    }
    if (!load(listed).divisible) return through.feed_all(sink);
    through.feed(range_in(listed, list.deal().share(task), file.size()), sink);
  }

  /// For a task that has stopped early. The row at its share's end may be too long for the next to tell
  /// where its own start.
  void check_last_rows(const ListedFile& listed, TaskIndex task) {
    if (!format.hides_line_feeds || !load(listed).divisible) return;
    const auto range = range_in(listed, list.deal().share(task), listed.stamp.size_bytes);
    if (range.end >= listed.stamp.size_bytes) return;
    InputFile file(listed.path, listed.stamp);
    decoder.open(file);
    decoder.check(range);
  }

  /// A row belongs to the share that it starts in.
  [[nodiscard]] Range share_of(const ViewedFile& visible, const ListedFile& listed, TaskIndex task) const {
    const auto [begin, end] = input.views.one_a_task
                                  ? Range{0, visible.size()}
                                  : range_in(listed, list.deal().share(task), visible.size());
    const auto step = row_length * visible.element().bytes;
    if (visible.size() % step != 0) {
      fail(Fault::invalid, "{} shows {} numbers, which are not whole rows of {}", quote(listed.path),
           visible.size() / visible.element().bytes, row_length);
    }
    return {round_up(begin, step), round_up(end, step)};
  }

  void read_elements(const ListedFile& listed, TaskIndex task, Sink& sink) {
    InputFile file(listed.path, listed.stamp);
    ViewedFile visible(file, view(file, view_index(task)));
    visible.feed(share_of(visible, listed, task), packed, sink);
  }

  /// Takes the first record of each stride, from the one at `offset` on.
  void sample_evenly(const ListedFile& listed, std::uint64_t offset, std::uint64_t stride_bytes, Sink& sink) {
    InputFile file(listed.path, listed.stamp);
    decoder.open(file);
    for (auto begin = offset; begin < file.size(); begin += stride_bytes) {
      const auto end = std::min(begin + stride_bytes, file.size());
      auto record = decoder.first_start({begin, end});
      // The last stride wraps around, or files of one record each would never be sampled.
      if (record == file.size() && offset != 0) record = decoder.first_start({0, offset});
      if (record < end) decoder.feed({record, record + 1}, sink);
    }
  }

  /// A file that can only be read from its start is sampled there, more densely.
  void sample_start(const ListedFile& listed, std::uint64_t count, std::uint64_t stride_bytes, Sink& sink) {
    constexpr std::uint64_t most_stride_bytes = 16 * kib;
    Thinner thinner(count, std::min(stride_bytes, most_stride_bytes), sink);
    InputFile file(listed.path, listed.stamp);
    decoder.open(file);
    decoder.feed_all(thinner);
  }

  void sample_elements(const ListedFile& listed, std::uint64_t count, Sink& sink) {
    InputFile file(listed.path, listed.stamp);
    for (std::uint32_t index = 0; index < list.views(); ++index) {
      ViewedFile visible(file, view(file, index));
      const std::uint64_t step = visible.element().bytes;
      const auto stride_bytes = round_up(divide_up(visible.size(), divide_up(count, list.views())), step);
      for (std::uint64_t first = 0; first < visible.size(); first += stride_bytes) {
        visible.feed({first, first + step}, packed, sink);
      }
    }
  }

  Input input;
  FileList list;
  Rows rows;
  const FormatDefinition& format;
  bool viewed;
  Decoder decoder;
  records::Buffer packed;
  std::uint64_t row_length = 1;
  std::optional<TaskIndex> task_with_own_header;
};

Reader::Reader(const Input& input, std::string_view listing, const FormatRegistry& formats)
    : state_(std::make_unique<State>(input, listing, formats)) {}

Reader::~Reader() = default;

void Reader::deal_among(std::uint32_t tasks) { state_->list.deal_among(tasks); }

void Reader::share_in_rows(std::uint64_t row_length) {
  if (row_length > 1 && state_->list.by_columns()) {
    fail(Fault::invalid, "the array in {} is stored by columns; save it in C order to read its rows",
         quote(state_->list[0].path));
  }
  state_->row_length = std::max<std::uint64_t>(row_length, 1);
}

void Reader::read(TaskIndex task, Sink& sink) {
  const auto& list = state_->list;
  assert(task < list.deal().tasks);
  const auto indexes = list.files_in(list.deal().share(task));
  BlockJoiner joiner(sink);
  Opener opener;
  Prefetcher prefetcher(list, indexes);
  for (auto i = indexes.begin; i < indexes.end && !sink.satisfied(); ++i) {
    prefetcher.reach(i);
    if (state_->viewed) {
      state_->read_elements(list[i], task, sink);
    } else {
      state_->read_records(list[i], task, opener, state_->decoder, joiner);
    }
  }
  joiner.finish();
  if (sink.satisfied() && indexes.begin < indexes.end) state_->check_last_rows(list[indexes.end - 1], task);
  if (state_->viewed && !sink.satisfied()) sink.end_bytes();
  state_->decoder.release_excess();
}

void Reader::blame(TaskIndex task, std::uint64_t position, std::string_view problem) const {
  // The first decoder is in the middle of the reading that has found the problem.
  RecordFinder finder(state_->format, state_->input.records, position, problem);
  Decoder decoder(state_->input, finder.definition());
  Opener opener;
  const auto& list = state_->list;
  const auto indexes = list.files_in(list.deal().share(task));
  for (auto i = indexes.begin; i < indexes.end; ++i) {
    const auto listed = list[i];
    if (!state_->viewed) {
      state_->read_records(listed, task, opener, decoder, finder);
      continue;
    }
    InputFile file(listed.path, listed.stamp);
    const View view = state_->view(file, state_->view_index(task));
    const auto [begin, end] = state_->share_of(ViewedFile(file, view), listed, task);
    if (position < end - begin) file.fail_at(view.whole().offset_of(begin + position), problem);
    position -= end - begin;
  }
}

std::uint64_t Reader::share_bytes(TaskIndex task) const {
  const auto& list = state_->list;
  const auto share = list.deal().share(task);
  const auto indexes = list.files_in(share);
  std::uint64_t bytes = 0;
  for (auto i = indexes.begin; i < indexes.end; ++i) {
    const auto listed = list[i];
    const auto load = state_->load(listed);
    Range range = load.divisible ? range_in(listed, share, load.bytes) : Range{0, load.bytes};
    if (state_->viewed) {
      InputFile file(listed.path, listed.stamp);
      range = state_->share_of(ViewedFile(file, state_->view(file, state_->view_index(task))), listed, task);
    }
    bytes += range.end - range.begin;
  }
  return bytes;
}

std::uint64_t Reader::row_length() const { return state_->list.row_length(); }

Rows Reader::rows_for(TaskIndex task) {
  auto& state = *state_;
  const auto indexes = state.list.files_in(state.list.deal().share(task));
  if (state.rows.header.empty() || state.input.split.rule != Split::Rule::file ||
      indexes.end - indexes.begin != 1) {
    return state.rows;
  }
  const auto listed = state.list[indexes.begin];
  InputFile file(listed.path, listed.stamp);
  state.task_with_own_header = task;
  return {.header = state.decoder.open(file).header, .hides_line_feeds = state.rows.hides_line_feeds};
}

std::optional<Element> Reader::element(TaskIndex task) const {
  if (!state_->viewed) return std::nullopt;
  return state_->list.element(state_->view_index(task));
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
  BlockJoiner joiner(sink);
  std::uint64_t offset = 0;  // Of the next sample, from the start of the file at hand.
  for (std::uint32_t i = 0; i < list.size(); ++i) {
    const auto listed = list[i];
    const auto load = state_->load(listed);
    if (offset < load.bytes) {
      const auto samples = divide_up(load.bytes - offset, stride_bytes);
      if (state_->viewed) {
        state_->sample_elements(listed, samples, sink);
      } else if (load.divisible) {
        state_->sample_evenly(listed, offset, stride_bytes, joiner);
      } else {
        state_->sample_start(listed, samples, stride_bytes, joiner);
      }
      offset += samples * stride_bytes;
    }
    offset -= load.bytes;
  }
  joiner.finish();
  state_->decoder.release_excess();
}

}  // namespace shoal::files
