#include "operators/options.hpp"

#include <charconv>

#include "base/error.hpp"
#include "base/text.hpp"

namespace shoal::operators {

std::optional<std::string_view> text_option(const Options& options, std::string_view name) {
  const auto found = options.find(name);
  if (found == options.end()) return std::nullopt;
  return found->second;
}

bool flag_option(const Options& options, std::string_view name) {
  const std::string_view text = text_option(options, name).value_or("false");
  if (text != "true" && text != "false") {
    fail(Fault::invalid, "option {} must be true or false, not {}", quote(name), quote(text));
  }
  return text == "true";
}

std::uint64_t count_option(const Options& options, std::string_view name) {
  const std::string_view text = text_option(options, name).value_or("0");
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || end != text.end()) {
    fail(Fault::invalid, "option {} must be a whole number from 0 to 2^64 - 1, not {}", quote(name),
         quote(text));
  }
  return count;
}

}  // namespace shoal::operators
