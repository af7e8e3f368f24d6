#pragma once

#include <span>
#include <string>
#include <string_view>

namespace shoal {

/// Users' text in quotes, with control characters escaped and a long text cut, fit for a message.
std::string quote(std::string_view text);

/// The text with `?` for each control character but tab and LF, so that it cannot drive a terminal.
std::string printable(std::string_view text);

/// The end of a message about an unknown name: `; did you mean "words"?` where one is close, and otherwise
/// `; expected one of: a, b`. Empty if nothing is known.
std::string suggest(std::string_view name, std::span<const std::string> known);

}  // namespace shoal
