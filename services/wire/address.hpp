#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace shoal::wire {

/// Where a daemon listens. The host is a name, or an IPv4 or IPv6 address without brackets.
struct Address {
  std::string host;
  std::uint16_t port = 0;

  bool operator==(const Address&) const = default;
};

/// Reads `HOST:PORT` or `[IPV6]:PORT`. Throws an `invalid` error that quotes the text.
Address parse_address(std::string_view text);

/// Reads a host with no port; an IPv6 address may have brackets. Throws as `parse_address` does.
std::string parse_host(std::string_view text);

/// The text that `parse_address` reads.
std::string to_string(const Address& address);

/// Whether the host is `0.0.0.0` or `::`, on which one can listen but which others cannot dial.
bool is_wildcard(const Address& address);

}  // namespace shoal::wire
