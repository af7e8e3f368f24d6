#include "files/writer.hpp"

#include <fcntl.h>

#include <cassert>
#include <optional>

#include "base/units.hpp"
#include "files/appender.hpp"
#include "files/compression.hpp"
#include "files/first_row.hpp"
#include "files/names.hpp"
#include "files/placing.hpp"
#include "files/staging.hpp"
#include "records/pack.hpp"

namespace shoal::files {

struct Writer::State {
  State(const Output& output, std::uint64_t token, LeaseId writing_lease)
      : kind(output.kind),
        piece_a_task(output.keeps_tasks_apart()),
        one_header(output.one_header),
        interleaved(!output.views.empty()),
        lease(writing_lease),
        what(cannot_write(output)),
        folder(open_staging_folder(output, token)),
        file(what) {
    if (const auto compression = compression_of(output); compression != Compression::none) {
      packer = make_packer(compression);
      packed.reserve(128 * kib);
    }
  }

  [[nodiscard]] Fd create(const std::string& name) const {
    return Fd(
        checked(::openat(folder.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666), what));
  }

  /// Opens the piece, and the task's member in it, if they are not open yet.
  void start_writing() {
    if (writing) return;
    if (!file.is_open()) {
      // The commit copies a file's later pieces, so it would be a waste to send those to the disk.
      const bool stays = kind == Output::Kind::dir || (*first_task == 0 && !interleaved);
      file.open(create(piece_name(lease, *first_task)), 0,
                stays ? Appender::WriteBack::early : Appender::WriteBack::late);
    }
    task_start = file.position();
    if (packer) packer->begin_member();
    writing = true;
  }

  /// With `last`, ends the member.
  void pack(std::string_view bytes, bool last) {
    for (bool complete = false; !bytes.empty() || (last && !complete);) {
      std::span room(packed.data(), packed.size());
      complete = packer->step(bytes, room, last);
      file.append({packed.data(), packed.size() - room.size()});
    }
  }

  void append(std::string_view bytes) {
    if (packer) {
      pack(bytes, false);
    } else if (placed) {
      placed->append(bytes, file);
    } else {
      file.append(bytes);
    }
  }

  void write(std::string_view bytes) {
    if (bytes.empty()) return;
    start_writing();
    if (one_header && first_row.searching()) bytes.remove_prefix(write_first_row(bytes));
    append(bytes);
  }

  std::size_t write_first_row(std::string_view bytes) {
    const auto count = first_row.take(bytes);
    append(bytes.substr(0, count));
    if (!first_row.found()) return count;
    if (packer) {
      pack({}, true);
      packer->begin_member();
    }
    first_row_bytes = file.position();
    return count;
  }

  /// A task's own piece is complete, so the commit may take it for the output.
  void close_piece(std::uint64_t bytes) {
    file.close();
    const auto piece = piece_name(lease, *first_task);
    if (one_header) {
      const FirstRow row{std::exchange(first_row_bytes, 0), bytes, std::exchange(first_row, {}).text()};
      write_all(create(first_row_name(piece)).get(), encode_first_row(row), what);
      if (first_task == 0) static_cast<void>(create(seal_name(piece)));
    }
  }

  Output::Kind kind;
  bool piece_a_task;
  bool one_header;
  bool interleaved;
  LeaseId lease;
  std::string what;
  Fd folder;
  Appender file;
  std::unique_ptr<Coder> packer;
  records::Buffer packed;
  records::Buffer batch;
  std::vector<std::uint64_t> offsets;
  std::optional<PlacedTask> placed;

  std::optional<TaskIndex> first_task;  ///< Of the piece.
  std::optional<TaskIndex> last_task;
  bool in_task = false;
  bool writing = false;  ///< Whether the task has written anything.
  std::uint64_t task_start = 0;
  FirstRowFinder first_row;
  std::uint64_t first_row_bytes = 0;  ///< As stored.
};

Writer::Writer(const Output& output, RecordFormat format, std::uint64_t token, LeaseId lease,
               std::vector<std::uint64_t> offsets)
    : Sink(format), state_(std::make_unique<State>(output, token, lease)) {
  state_->offsets = std::move(offsets);
}

Writer::~Writer() {
  auto& state = *state_;
  if (!state.file.is_open() || state.in_task) return;
  try {
    state.file.close();
    if (state.first_task == 0) static_cast<void>(state.create(seal_name(piece_name(state.lease, 0))));
  } catch (const Error&) {
    return;  // The piece is complete all the same. Without its seal, the commit copies it.
  }
}

void Writer::begin_task(TaskIndex task) {
  auto& state = *state_;
  assert(!state.in_task && (!state.last_task || task == *state.last_task + 1));
  if (state.piece_a_task || !state.first_task) state.first_task = task;
  state.last_task = task;
  state.in_task = true;
  if (!state.offsets.empty()) {
    state.placed.emplace(state.folder.get(), state.offsets.at(task), state.offsets.at(task + 1), state.what);
  }
  // Every part must exist, and even an empty compressed file needs a member.
  if (state.kind == Output::Kind::dir || task == 0 || state.placed) state.start_writing();
}

std::uint64_t Writer::end_task() {
  auto& state = *state_;
  std::uint64_t bytes = 0;
  if (std::exchange(state.writing, false)) {
    if (state.packer) state.pack({}, true);
    bytes = state.placed ? state.placed->finish() : state.file.position() - state.task_start;
    if (state.piece_a_task) {
      state.close_piece(bytes);
    } else {
      state.file.flush();
    }
  }
  state.in_task = false;
  return bytes;
}

void Writer::put(Records records) {
  auto& batch = state_->batch;
  batch.reserve(records::packed_size(records, format()));
  state_->write({batch.data(), records::pack(records, format(), batch.data())});
}

void Writer::put_block(const Block& block) { state_->write(block.bytes); }

void Writer::put_bytes(std::string_view bytes) { state_->write(bytes); }

}  // namespace shoal::files
