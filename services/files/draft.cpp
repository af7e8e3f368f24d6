#include "files/draft.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <future>
#include <memory>

#include "base/error.hpp"
#include "base/units.hpp"
#include "files/appender.hpp"
#include "files/first_row.hpp"
#include "files/interleave.hpp"
#include "files/names.hpp"
#include "files/placing.hpp"

namespace shoal::files {

namespace fs = std::filesystem;

namespace {

/// Such a piece is removed as soon as it is joined, so that the output does not take twice its room on disk
/// and in the page cache. An empty file records that.
constexpr std::uint64_t large_piece_bytes = mib;

std::string joined_name(const std::string& piece) { return piece + ".joined"; }

constexpr const char* signature_attribute = "user.shoal.commit";

std::string signature_of(const Publication& publication) { return fmt::format("{:016x}", publication.token); }

/// What one lease, or one task, adds to a file.
struct Piece {
  std::string name;
  std::uint64_t bytes = 0;
  std::uint64_t skipped_bytes = 0;  ///< Of those, at the front.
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

/// Skips each task's first row if it is a header, which shows in that all tasks that wrote start with it.
std::vector<Piece> pieces_under_one_header(const Publication& publication, const Staging& staging) {
  std::vector<Piece> pieces;
  std::string header;
  bool all_alike = true;
  for (const auto& winner : publication.winners) {
    std::uint64_t bytes = 0;
    for (auto task = winner.tasks.first; task < winner.tasks.end; ++task) {
      const auto name = piece_name(winner.lease, task);
      const auto path = staging.find(first_row_name(name));
      const auto row = path ? decode_first_row(read_file(*path, 2 * FirstRowFinder::most_bytes)) : FirstRow{};
      if (path || task == 0) pieces.push_back({name, row.piece_bytes, header.empty() ? 0 : row.row_bytes});
      if (header.empty()) header = row.text;
      all_alike = all_alike && (row.text.empty() || row.text == header);
      bytes += row.piece_bytes;
    }
    if (bytes != winner.bytes) fail_for_lost_data(publication.output);
  }
  // Equal counts, as from `wc -l`, are results.
  const bool is_header = all_alike && header.find_first_not_of(" -.0123456789\r\n") != std::string::npos;
  for (auto& piece : pieces) piece.skipped_bytes = is_header ? piece.skipped_bytes : 0;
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
void copy_piece(const fs::path& path, const Piece& piece, Appender& into, const std::string& what) {
  constexpr std::uint64_t window_bytes = 16 * mib;
  const Fd file(checked(::open(path.c_str(), O_RDONLY | O_CLOEXEC), what));
  for (std::uint64_t offset = 0; offset < piece.bytes; offset += window_bytes) {
    const auto size = std::min(window_bytes, piece.bytes - offset);
    void* address =
        ::mmap(nullptr, size, PROT_READ, MAP_SHARED | MAP_POPULATE, file.get(), static_cast<off_t>(offset));
    if (address == MAP_FAILED) throw_system_error(what);
    const auto unmap = [size](void* mapped) { ::munmap(mapped, size); };
    const std::unique_ptr<void, decltype(unmap)> window(address, unmap);
    into.append(std::string_view(static_cast<const char*>(address), size)
                    .substr(offset == 0 ? piece.skipped_bytes : 0));
  }
}

/// A committer that was given up for lost may wake up in here. It then writes the same bytes to the same
/// offsets, and never cuts the file short.
void join_pieces(const Publication& publication, const Staging& staging) {
  const auto what = cannot_write(publication.output);
  const auto draft = staging.draft();
  const auto pieces = publication.output.one_header ? pieces_under_one_header(publication, staging)
                                                    : pieces_of(publication.winners);
  const auto& first = pieces.front();

  // The first piece becomes the output, unless a writer that was given up for lost could still add to it.
  if (const auto path = staging.find(first.name);
      path && staging.find(seal_name(first.name)) && !fs::exists(draft)) {
    fs::rename(*path, draft);
  }
  auto file = open_draft(staging, what);
  std::size_t joined = staging.find(first.name) ? 0 : 1;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    if (pieces[i].bytes >= large_piece_bytes && staging.find(joined_name(pieces[i].name))) joined = i + 1;
  }
  std::uint64_t joined_bytes = 0;
  for (const auto& piece : std::span(pieces).first(joined)) joined_bytes += piece.bytes - piece.skipped_bytes;
  if (fs::file_size(draft) < joined_bytes) fail_for_lost_data(publication.output);

  Appender appender(what);
  appender.open(std::move(file), joined_bytes, Appender::WriteBack::early);
  std::future<void> removing;
  for (const auto& piece : std::span(pieces).subspan(joined)) {
    if (piece.bytes == 0) continue;
    const auto path = staging.find(piece.name);
    if (!path || fs::file_size(*path) < piece.bytes) fail_for_lost_data(publication.output);
    copy_piece(*path, piece, appender, what);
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
  if (!publication.offsets.empty()) {
    complete_placed(publication, staging);
  } else if (publication.output.views.empty()) {
    join_pieces(publication, staging);
  } else {
    interleave_pieces(publication, staging);
  }
  return {staging.draft()};
}

Fd open_draft(const Staging& staging, const std::string& what) {
  const auto draft = staging.draft();
  // An earlier commit may have narrowed its rights.
  if (fs::exists(draft)) fs::permissions(draft, fs::perms::owner_write, fs::perm_options::add);
  return open_for_writing(draft, what);
}

void sign_draft(const Publication& publication, const Staging& staging) {
  const auto signature = signature_of(publication);
  // Where this fails, a commit that is repeated after it has finished may fail, but the output is whole.
  ::setxattr(staging.draft().c_str(), signature_attribute, signature.data(), signature.size(), 0);
}

bool matches_destination(const Publication& publication, const Staging& staging) {
  const auto& path = staging.destination();
  auto signature = signature_of(publication);
  const auto size = ::getxattr(path.c_str(), signature_attribute, signature.data(), signature.size());
  if (size >= 0) return size == std::ssize(signature) && signature == signature_of(publication);
  // The size of these two kinds does not follow from the winners.
  if ((errno != ENOTSUP && errno != EACCES) || publication.output.one_header ||
      !publication.output.views.empty())
    return false;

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
