#pragma once

#include <capnp/blob.h>
#include <capnp/list.h>

#include <string>
#include <string_view>
#include <vector>

/// Cap'n Proto's text, data and lists as standard types, and back.
namespace shoal {

inline std::string_view view(capnp::Text::Reader text) { return {text.cStr(), text.size()}; }

inline std::string_view view(capnp::Data::Reader data) { return {data.asChars().begin(), data.size()}; }

inline std::vector<std::uint64_t> numbers_of(capnp::List<std::uint64_t>::Reader list) {
  std::vector<std::uint64_t> numbers(list.size());
  for (unsigned i = 0; i < list.size(); ++i) numbers[i] = list[i];
  return numbers;
}

inline capnp::Data::Reader as_data(std::string_view bytes) {
  return {reinterpret_cast<const capnp::byte*>(bytes.data()), bytes.size()};
}

inline capnp::Text::Reader as_text(const std::string& text) { return {text.c_str(), text.size()}; }

}  // namespace shoal
