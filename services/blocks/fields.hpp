#pragma once

#include <capnp/blob.h>

#include <string>
#include <string_view>

/// Cap'n Proto's text and data as standard views, and back. Nothing here copies.
namespace shoal {

inline std::string_view view(capnp::Text::Reader text) { return {text.cStr(), text.size()}; }

inline std::string_view view(capnp::Data::Reader data) { return {data.asChars().begin(), data.size()}; }

inline capnp::Data::Reader as_data(std::string_view bytes) {
  return {reinterpret_cast<const capnp::byte*>(bytes.data()), bytes.size()};
}

inline capnp::Text::Reader as_text(const std::string& text) { return {text.c_str(), text.size()}; }

}  // namespace shoal
