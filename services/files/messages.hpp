#pragma once

#include <capnp/serialize.h>

#include <limits>
#include <string>
#include <string_view>

/// Messages that are kept as strings.
namespace shoal::files {

inline kj::Array<capnp::word> aligned_copy(std::string_view bytes) {
  auto words = kj::heapArray<capnp::word>(bytes.size() / sizeof(capnp::word));
  bytes.copy(words.asChars().begin(), words.asChars().size());
  return words;
}

inline void append_message(capnp::MessageBuilder& message, std::string& bytes) {
  const auto start = bytes.size();
  bytes.resize(start + capnp::computeSerializedSizeInWords(message) * sizeof(capnp::word));
  kj::ArrayOutputStream stream(kj::arrayPtr(bytes.data() + start, bytes.size() - start).asBytes());
  capnp::writeMessage(stream, message);
}

/// Every look at a field is charged to the traversal limit, and a listing serves any number of tasks.
inline constexpr capnp::ReaderOptions unlimited_reads{.traversalLimitInWords =
                                                          std::numeric_limits<std::int64_t>::max()};

}  // namespace shoal::files
