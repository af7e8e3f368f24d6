#include "files/placing.hpp"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "base/units.hpp"
#include "files/draft.hpp"

namespace shoal::files {
namespace {

constexpr const char* shared_name = "placed";
/// A multiple of every machine's page size.
constexpr std::uint64_t alignment_bytes = 64 * kib;

/// The part of a task's range that goes straight to the shared file.
std::pair<std::uint64_t, std::uint64_t> aligned_part(std::uint64_t begin, std::uint64_t end) {
  const auto first = std::min(round_up(begin, alignment_bytes), end);
  return {first, std::max(first, end - end % alignment_bytes)};
}

}  // namespace

PlacedTask::PlacedTask(int staging_folder, std::uint64_t begin, std::uint64_t end, const std::string& what)
    : what_(what), begin_(begin), end_(end), position_(begin), shared_(what) {
  shared_.open(Fd(checked(::openat(staging_folder, shared_name, O_WRONLY | O_CREAT | O_CLOEXEC, 0666), what)),
               aligned_part(begin, end).first, Appender::WriteBack::early);
}

void PlacedTask::append(std::string_view bytes, Appender& piece) {
  if (bytes.size() > end_ - position_) fail(Fault::failed, "{}: a task wrote more than it read", what_);
  const auto [first, last] = aligned_part(begin_, end_);
  for (const auto& [until, target] : {std::pair(first, &piece), {last, &shared_}, {end_, &piece}}) {
    const auto part = bytes.substr(0, until - std::min(until, position_));
    target->append(part);
    bytes.remove_prefix(part.size());
    position_ += part.size();
  }
}

std::uint64_t PlacedTask::finish() {
  if (position_ != end_) fail(Fault::failed, "{}: a task wrote less than it read", what_);
  shared_.close();
  return end_ - begin_;
}

void complete_placed(const Publication& publication, const Staging& staging) {
  namespace fs = std::filesystem;
  const auto what = cannot_write(publication.output);
  const auto& offsets = publication.offsets;
  const auto shared = staging.workplace() / shared_name;
  if (offsets.size() != publication.tasks + 1 || !(fs::exists(shared) || fs::exists(staging.draft()))) {
    fail_for_lost_data(publication.output);
  }
  // After a retry, an attempt that was given up for lost may still have the shared file open.
  if (publication.first_attempts && !fs::exists(staging.draft())) fs::rename(shared, staging.draft());
  const auto draft = open_draft(staging, what);

  records::Buffer buffer(mib);
  const auto copy = [&](const fs::path& from, std::uint64_t from_offset, std::uint64_t begin,
                        std::uint64_t end) {
    if (begin == end) return;
    const Fd source(checked(::open(from.c_str(), O_RDONLY | O_CLOEXEC), what));
    for (std::uint64_t done = 0; done < end - begin; done += buffer.size()) {
      const std::span part(buffer.data(), std::min<std::uint64_t>(buffer.size(), end - begin - done));
      if (read_at(source.get(), part, from_offset + done, what) != part.size())
        fail_for_lost_data(publication.output);
      write_all_at(draft.get(), {part.data(), part.size()}, begin + done, what);
    }
  };

  std::optional<fs::path> piece;
  std::uint64_t piece_offset = 0;
  for (std::optional<LeaseId> lease; const auto& winner : publication.winners) {
    if (std::exchange(lease, winner.lease) != winner.lease) {
      piece = staging.find(piece_name(winner.lease, winner.tasks.first));
      piece_offset = 0;
    }
    if (!piece) fail_for_lost_data(publication.output);
    const auto middles = piece->parent_path() / shared_name;
    const bool in_place = middles == shared && !fs::exists(shared);
    for (auto task = winner.tasks.first; task < winner.tasks.end; ++task) {
      const auto [first, last] = aligned_part(offsets[task], offsets[task + 1]);
      if (!in_place) copy(middles, first, first, last);
      for (const auto& [begin, end] : {std::pair(offsets[task], first), {last, offsets[task + 1]}}) {
        copy(*piece, std::exchange(piece_offset, piece_offset + end - begin), begin, end);
      }
    }
  }
}

}  // namespace shoal::files
