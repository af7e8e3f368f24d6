#include "files/file_list.hpp"

#include <capnp/message.h>
#include <zstd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/units.hpp"
#include "files/codec.hpp"
#include "files/messages.hpp"

namespace shoal::files {
namespace {

constexpr std::size_t word_bytes = sizeof(capnp::word);

/// A long list goes through the scheduler's store to every executor, and shrinks to a fraction.
constexpr std::size_t least_packed_list_bytes = 64 * kib;
/// What one segment of a message can hold.
constexpr std::uint64_t most_list_bytes = 4 * gib;

void append_list(capnp::MessageBuilder& message, std::string& bytes) {
  if (message.sizeInWords() * word_bytes < least_packed_list_bytes) return append_message(message, bytes);
  const records::Buffer plain(capnp::computeSerializedSizeInWords(message) * word_bytes);
  kj::ArrayOutputStream stream(kj::arrayPtr(plain.data(), plain.size()).asBytes());
  capnp::writeMessage(stream, message);
  const records::Buffer packed(ZSTD_compressBound(plain.size()));
  const auto size = ZSTD_compress(packed.data(), packed.size(), plain.data(), plain.size(), /*level=*/-1);
  if (ZSTD_isError(size) != 0)
    fail(Fault::failed, "cannot pack the list of files: {}", ZSTD_getErrorName(size));
  bytes.append(packed.data(), size);
}

records::Buffer unpacked_list(std::string_view bytes) {
  const auto size = ZSTD_getFrameContentSize(bytes.data(), bytes.size());
  if (size == ZSTD_CONTENTSIZE_ERROR) {
    records::Buffer copy(bytes.size());
    bytes.copy(copy.data(), copy.size());
    return copy;
  }
  records::Buffer plain(std::min<std::uint64_t>(size, most_list_bytes));
  if (ZSTD_decompress(plain.data(), plain.size(), bytes.data(), bytes.size()) != size)
    fail(Fault::failed, "the list of files is damaged");
  return plain;
}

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

std::string encode_listing(const Contents& contents, std::span<const Match> matches,
                           const Division& division) {
  // The root's pointer and each list's tag take a word.
  std::size_t words = 3 + capnp::sizeInWords<msg::FileList>() +
                      divide_up(contents.format.size() + 1, word_bytes) +
                      contents.elements.size() * capnp::sizeInWords<msg::Element>();
  for (const auto& match : matches) {
    words += capnp::sizeInWords<msg::FileList::File>() + divide_up(match.path.size() + 1, word_bytes);
  }
  const auto space = records::Buffer::zeroed(words * word_bytes);
  capnp::MallocMessageBuilder message(kj::arrayPtr(space.as<capnp::word>(), words));
  auto list = message.initRoot<msg::FileList>();
  list.setSplits(division.deal.splits);
  list.setSplitBytes(division.deal.split_bytes);
  list.setTasks(division.deal.tasks);
  list.setFormat(contents.format);
  list.setRowLength(contents.row_length);
  list.setByColumns(contents.by_columns);
  auto elements = list.initElements(contents.elements.size());
  for (unsigned i = 0; i < elements.size(); ++i) encode(contents.elements[i], elements[i]);
  auto files = list.initFiles(matches.size());
  for (unsigned i = 0; i < files.size(); ++i) {
    auto file = files[i];
    file.setPath(matches[i].path);
    file.setAxisBegin(division.places[i].begin);
    file.setAxisEnd(division.places[i].end);
    file.setSizeBytes(matches[i].stamp.size_bytes);
    file.setModifiedNanoseconds(matches[i].stamp.modified_nanoseconds);
    file.setInode(matches[i].stamp.inode);
  }
  auto bytes = encode_rows(contents.rows);
  append_list(message, bytes);
  return bytes;
}

FileList::FileList(std::string_view bytes)
    : words_(unpacked_list(bytes.substr(rows_part(bytes).size()))),
      message_({words_.as<const capnp::word>(), words_.size() / word_bytes}, unlimited_reads),
      list_(message_.getRoot<msg::FileList>()),
      files_(list_.getFiles()),
      deal_{.splits = list_.getSplits(), .split_bytes = list_.getSplitBytes(), .tasks = list_.getTasks()} {}

Element FileList::element(std::uint32_t view) const { return decode(list_.getElements()[view]); }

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
