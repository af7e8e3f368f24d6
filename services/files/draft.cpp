#include "files/draft.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <future>
#include <memory>

#include "base/error.hpp"
#include "base/units.hpp"
#include "files/appender.hpp"
#include "files/names.hpp"

namespace shoal::files {

namespace fs = std::filesystem;

namespace {

/// Such a piece is removed as soon as it is joined, so that the output does not take twice its room on disk
/// and in the page cache. An empty file records that.
constexpr std::uint64_t large_piece_bytes = mib;

std::string joined_name(const std::string& piece) { return piece + ".joined"; }

/// What one lease adds to a file.
struct Piece {
  std::string name;
  std::uint64_t bytes = 0;
};

std::vector<Piece> pieces_of(std::span<const Winner> winners) {
  std::vector<Piece> pieces;
  for (std::size_t i = 0; i < winners.size(); ++i) {
    const auto& winner = winners[i];
    if (i == 0 || winner.lease != winners[i - 1].lease) {
      pieces.push_back({.name = piece_name(winner.lease, winner.tasks.first)});
    }
    pieces.back().bytes += winner.bytes;
  }
  return pieces;
}

std::string part_of(const Publication& publication, TaskIndex task) {
  return part_name(task, publication.tasks, compression_of(publication.output));
}

Fd open_for_writing(const fs::path& path, const std::string& what) {
  return Fd(checked(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666), what));
}

std::vector<fs::path> gather_parts(const Publication& publication, const Staging& staging) {
  const auto draft = staging.draft();
  fs::create_directory(draft);
  std::vector<fs::path> filled;
  for (const auto& winner : publication.winners) {
    std::uint64_t bytes = 0;
    for (auto task = winner.tasks.first; task < winner.tasks.end; ++task) {
      auto part = draft / part_of(publication, task);
      if (const auto piece = staging.find(piece_name(winner.lease, task))) fs::rename(*piece, part);
      std::error_code error;
      const auto size = fs::file_size(part, error);
      if (error) fail_for_lost_data(publication.output);
      bytes += size;
      if (size != 0) filled.push_back(std::move(part));
    }
    if (bytes != winner.bytes) fail_for_lost_data(publication.output);
  }
  open_for_writing(draft / success_name, cannot_write(publication.output));
  return filled;
}

/// A piece never shrinks below its winners' bytes, so it is safe to map. That takes half the time of
/// copy_file_range, which cannot use large pages when the two offsets are not aligned alike.
void copy_piece(const fs::path& path, std::uint64_t bytes, Appender& into, const std::string& what) {
  constexpr std::uint64_t window_bytes = 16 * mib;
  const Fd file(checked(::open(path.c_str(), O_RDONLY | O_CLOEXEC), what));
  for (std::uint64_t offset = 0; offset < bytes; offset += window_bytes) {
    const auto size = std::min(window_bytes, bytes - offset);
    void* address =
        ::mmap(nullptr, size, PROT_READ, MAP_SHARED | MAP_POPULATE, file.get(), static_cast<off_t>(offset));
    if (address == MAP_FAILED) throw_system_error(what);
    const auto unmap = [size](void* mapped) { ::munmap(mapped, size); };
    const std::unique_ptr<void, decltype(unmap)> window(address, unmap);
    into.append({static_cast<const char*>(address), size});
  }
}

/// A committer that was given up for lost may wake up in here. It then writes the same bytes to the same
/// offsets, and never cuts the file short.
void join_pieces(const Publication& publication, const Staging& staging) {
  const auto what = cannot_write(publication.output);
  const auto draft = staging.draft();
  const auto pieces = pieces_of(publication.winners);
  const auto& first = pieces.front();

  // The first piece becomes the output, unless a writer that was given up for lost could still add to it.
  if (fs::exists(draft)) {
    fs::permissions(draft, fs::perms::owner_write, fs::perm_options::add);
  } else if (const auto path = staging.find(first.name); path && staging.find(seal_name(first.name))) {
    fs::rename(*path, draft);
  }
  auto file = open_for_writing(draft, what);
  std::size_t joined = staging.find(first.name) ? 0 : 1;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    if (pieces[i].bytes >= large_piece_bytes && staging.find(joined_name(pieces[i].name))) joined = i + 1;
  }
  std::uint64_t joined_bytes = 0;
  for (const auto& piece : std::span(pieces).first(joined)) joined_bytes += piece.bytes;
  if (fs::file_size(draft) < joined_bytes) fail_for_lost_data(publication.output);

  Appender appender(what);
  appender.open(std::move(file), joined_bytes, Appender::WriteBack::early);
  std::future<void> removing;
  for (const auto& piece : std::span(pieces).subspan(joined)) {
    if (piece.bytes == 0) continue;
    const auto path = staging.find(piece.name);
    if (!path || fs::file_size(*path) < piece.bytes) fail_for_lost_data(publication.output);
    copy_piece(*path, piece.bytes, appender, what);
    if (piece.bytes < large_piece_bytes) continue;
    appender.flush();
    open_for_writing(path->parent_path() / joined_name(piece.name), what);
    removing = std::async(std::launch::async, [path] { ::unlink(path->c_str()); });
  }
  appender.close();
  // The first piece may have gone on with tasks that another lease won.
  fs::resize_file(draft, appender.position());
}

}  // namespace

std::vector<fs::path> build_draft(const Publication& publication, const Staging& staging) {
  if (publication.output.kind == Output::Kind::dir) return gather_parts(publication, staging);
  join_pieces(publication, staging);
  return {staging.draft()};
}

bool matches_destination(const Publication& publication, const Staging& staging) {
  const auto& path = staging.destination();
  std::uint64_t expected_bytes = 0;
  for (const auto& winner : publication.winners) expected_bytes += winner.bytes;

  std::error_code error;
  if (publication.output.kind == Output::Kind::file) return fs::file_size(path, error) == expected_bytes;
  std::uint64_t bytes = 0;
  for (TaskIndex task = 0; task < publication.tasks && !error; ++task) {
    bytes += fs::file_size(path / part_of(publication, task), error);
  }
  return !error && bytes == expected_bytes;
}

void fail_for_lost_data(const Output& output) {
  fail(Fault::failed,
       "{}: some of what the tasks wrote is gone; all workers must share this file system, and its hidden "
       ".shoal-staging folder must stay until the job ends",
       cannot_write(output));
}

}  // namespace shoal::files
