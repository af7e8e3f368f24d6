#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "shoal/error.hpp"

/// Standard output and standard error. Nothing is buffered, so a command may leave by `_exit`.
namespace shoal::cli {

/// Whoever read standard output has closed it, as `head` does. It is not worth a message.
struct OutputClosed : Error {
  OutputClosed() : Error(Fault::failed, "standard output was closed") {}
};

/// To standard output, in gathered writes. Throws `OutputClosed`, or an `Error` with another cause.
void print(std::span<const std::string_view> pieces);
void print(std::string_view text);

/// Users' text with no control character, not even a tab or LF.
std::string on_one_line(std::string_view text);

/// To standard error. What cannot be written is dropped, as is what would block after an interrupt.
void print_message(std::string_view text);

}  // namespace shoal::cli
