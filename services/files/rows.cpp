#include "files/rows.hpp"

#include <capnp/message.h>

#include "base/units.hpp"
#include "files/messages.hpp"
#include "schema/files.capnp.h"
#include "shoal/format.hpp"

namespace shoal::files {

std::string encode_rows(const Rows& rows) {
  // In one segment, with a word for the root's pointer.
  capnp::MallocMessageBuilder message(1 + capnp::sizeInWords<msg::Rows>() +
                                      divide_up(rows.header.size(), sizeof(capnp::word)));
  auto out = message.initRoot<msg::Rows>();
  out.setHeader(kj::arrayPtr(rows.header.data(), rows.header.size()).asBytes());
  out.setHidesLineFeeds(rows.hides_line_feeds);
  out.setDelimiter(rows.delimiter);
  std::string bytes;
  append_message(message, bytes);
  return bytes;
}

std::string_view rows_part(std::string_view listing) {
  // The segment table of a message with one segment.
  constexpr std::size_t table_bytes = sizeof(capnp::word);
  const auto table = aligned_copy(listing.substr(0, table_bytes));
  return listing.substr(0, capnp::expectedSizeInWordsFromPrefix(table) * sizeof(capnp::word));
}

Rows rows_of(std::string_view listing) {
  const auto words = aligned_copy(rows_part(listing));
  capnp::FlatArrayMessageReader message(words, unlimited_reads);
  const auto rows = message.getRoot<msg::Rows>();
  const auto header = rows.getHeader().asChars();
  return {.header = {header.begin(), header.end()},
          .hides_line_feeds = rows.getHidesLineFeeds(),
          .delimiter = static_cast<char>(rows.getDelimiter())};
}

RowWriter::RowWriter(const Rows& rows, Sink& next)
    : BlockSink(next.format()), hides_line_feeds_(rows.hides_line_feeds), next_(next) {
  if (!rows.header.empty()) put_copy(rows.header);
}

void RowWriter::put_block(const Block& block) {
  if (hides_line_feeds_ && block.bytes.find(hidden_line_feed) != std::string_view::npos) {
    put_copy(block.bytes);
  } else {
    next_.put_block(block);
  }
}

void RowWriter::put_copy(std::string_view text) {
  copy_.reserve(text.size());
  text.copy(copy_.data(), text.size());
  for (auto at = text.find(hidden_line_feed); at != std::string_view::npos;
       at = text.find(hidden_line_feed, at + 1)) {
    copy_.data()[at] = '\n';
  }
  next_.put_block({.bytes = {copy_.data(), text.size()}});
}

}  // namespace shoal::files
