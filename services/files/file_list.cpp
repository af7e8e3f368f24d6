#include "files/file_list.hpp"

#include <capnp/message.h>

#include <algorithm>
#include <limits>

#include "base/units.hpp"

namespace shoal::files {
namespace {

constexpr std::size_t word_bytes = sizeof(capnp::word);

kj::Array<capnp::word> aligned_copy(std::string_view bytes) {
  auto words = kj::heapArray<capnp::word>(bytes.size() / word_bytes);
  bytes.copy(words.asChars().begin(), words.asChars().size());
  return words;
}

/// Every look at a path is charged to the traversal limit, and a list serves any number of tasks.
constexpr capnp::ReaderOptions unlimited_reads{.traversalLimitInWords =
                                                   std::numeric_limits<std::int64_t>::max()};

/// The first index below `size` that is not `before` the sought one.
template <class Before>
std::uint32_t first_index(std::uint32_t size, Before before) {
  std::uint32_t low = 0;
  for (std::uint32_t high = size; low < high;) {
    const auto middle = low + (high - low) / 2;
    if (before(middle)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

}  // namespace

std::string encode_file_list(std::span<const Match> matches, const Layout& layout) {
  // The root's pointer and the list's tag take a word each.
  std::size_t words = 2 + capnp::sizeInWords<msg::FileList>();
  for (const auto& match : matches) {
    words += capnp::sizeInWords<msg::FileList::File>() + divide_up(match.path.size() + 1, word_bytes);
  }
  capnp::MallocMessageBuilder message(words);
  auto list = message.initRoot<msg::FileList>();
  list.setSplits(layout.deal.splits);
  list.setSplitBytes(layout.deal.split_bytes);
  list.setTasks(layout.deal.tasks);
  auto files = list.initFiles(matches.size());
  for (unsigned i = 0; i < files.size(); ++i) {
    auto file = files[i];
    file.setPath(matches[i].path);
    file.setAxisBegin(layout.places[i].begin);
    file.setAxisEnd(layout.places[i].end);
    file.setSizeBytes(matches[i].stamp.size_bytes);
    file.setModifiedNanoseconds(matches[i].stamp.modified_nanoseconds);
    file.setInode(matches[i].stamp.inode);
  }
  std::string bytes(capnp::computeSerializedSizeInWords(message) * word_bytes, '\0');
  kj::ArrayOutputStream stream(kj::arrayPtr(bytes.data(), bytes.size()).asBytes());
  capnp::writeMessage(stream, message);
  return bytes;
}

FileList::FileList(std::string_view bytes) : words_(aligned_copy(bytes)), message_(words_, unlimited_reads) {
  const auto list = message_.getRoot<msg::FileList>();
  files_ = list.getFiles();
  deal_ = {.splits = list.getSplits(), .split_bytes = list.getSplitBytes(), .tasks = list.getTasks()};
}

ListedFile FileList::operator[](std::uint32_t index) const {
  const auto file = files_[index];
  return {.path = file.getPath().cStr(),
          .stamp = {.size_bytes = file.getSizeBytes(),
                    .modified_nanoseconds = file.getModifiedNanoseconds(),
                    .inode = file.getInode()},
          .place = {file.getAxisBegin(), file.getAxisEnd()}};
}

Range FileList::files_in(Range share) const {
  if (share.begin == share.end) return {};
  return {first_index(size(), [&](auto i) { return files_[i].getAxisEnd() <= share.begin; }),
          first_index(size(), [&](auto i) { return files_[i].getAxisBegin() < share.end; })};
}

}  // namespace shoal::files
