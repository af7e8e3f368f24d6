#include "files/first_row.hpp"

#include <capnp/message.h>

#include "files/messages.hpp"
#include "schema/files.capnp.h"

namespace shoal::files {

std::string first_row_name(const std::string& piece) { return piece + "-first-row"; }

std::string encode_first_row(const FirstRow& row) {
  capnp::MallocMessageBuilder message;
  auto out = message.initRoot<msg::FirstRow>();
  out.setRowBytes(row.row_bytes);
  out.setPieceBytes(row.piece_bytes);
  out.setText(kj::arrayPtr(row.text.data(), row.text.size()).asBytes());
  std::string bytes;
  append_message(message, bytes);
  return bytes;
}

FirstRow decode_first_row(std::string_view encoded) {
  const auto words = aligned_copy(encoded);
  if (capnp::expectedSizeInWordsFromPrefix(words) != words.size()) return {};
  try {
    capnp::FlatArrayMessageReader message(words);
    const auto in = message.getRoot<msg::FirstRow>();
    const auto text = in.getText().asChars();
    return {in.getRowBytes(), in.getPieceBytes(), {text.begin(), text.end()}};
  } catch (const kj::Exception&) {
    return {};
  }
}

std::size_t FirstRowFinder::take(std::string_view bytes) {
  std::size_t count = 0;
  for (; count < bytes.size() && searching(); ++count) {
    const char byte = bytes[count];
    // Inside a field that is not quoted, a quote is data.
    const bool could_open =
        text_.empty() || std::string_view(",;\t|\"").find(text_.back()) != std::string::npos;
    if (byte == '"') in_quotes_ = !in_quotes_ && could_open;
    found_ = byte == '\n' && !in_quotes_;
    text_ += byte;
  }
  return count;
}

}  // namespace shoal::files
