#include "wire/address.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <optional>

#include "base/error.hpp"
#include "base/text.hpp"

namespace shoal::wire {
namespace {

std::optional<std::string> read_host(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_' || c == ':' || c == '%';
  };
  // An IPv6 address has two colons at least; one alone stands before a port.
  if (text.empty() || !std::ranges::all_of(text, allowed) || std::ranges::count(text, ':') == 1) return {};
  return std::string(text);
}

std::optional<Address> read_address(std::string_view text) {
  const auto colon = text.rfind(':');
  if (colon == std::string_view::npos) return {};
  if (text.find(':') != colon && !text.starts_with('[')) return {};
  const auto host = read_host(text.substr(0, colon));
  std::uint16_t port = 0;
  const auto [end, error] = std::from_chars(text.begin() + colon + 1, text.end(), port);
  if (!host || error != std::errc{} || end != text.end()) return {};
  return Address{*host, port};
}

}  // namespace

Address parse_address(std::string_view text) {
  if (auto address = read_address(text)) return *address;
  fail(Fault::invalid, "{} is not an address; write HOST:PORT, such as 127.0.0.1:7400 or [::1]:7400",
       quote(text));
}

std::string parse_host(std::string_view text) {
  if (auto host = read_host(text)) return *host;
  fail(Fault::invalid, "{} is not a host; write a name or an IP address, with no port", quote(text));
}

std::string to_string(const Address& address) {
  if (address.host.find(':') == std::string::npos) return fmt::format("{}:{}", address.host, address.port);
  return fmt::format("[{}]:{}", address.host, address.port);
}

bool is_wildcard(const Address& address) { return address.host == "0.0.0.0" || address.host == "::"; }

}  // namespace shoal::wire
