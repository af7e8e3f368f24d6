#include "shoal/options.hpp"

#include <charconv>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"

namespace shoal {

std::optional<std::string_view> text_option(const Options& options, std::string_view name) {
  const auto found = options.find(name);
  if (found == options.end()) return std::nullopt;
  return found->second;
}

bool flag_option(const Options& options, std::string_view name, bool by_default) {
  const std::string_view text = text_option(options, name).value_or(by_default ? "true" : "false");
  if (text != "true" && text != "false") {
    fail(Fault::invalid, "option {} must be true or false, not {}", quote(name), quote(text));
  }
  return text == "true";
}

std::uint64_t count_option(const Options& options, std::string_view name, std::uint64_t by_default) {
  if (!options.contains(name)) return by_default;
  const std::string_view text = options.find(name)->second;
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || end != text.end()) {
    fail(Fault::invalid, "option {} must be a whole number from 0 to 2^64 - 1, not {}", quote(name),
         quote(text));
  }
  return count;
}

double number_option(const Options& options, std::string_view name, double by_default) {
  if (!options.contains(name)) return by_default;
  const std::string_view text = options.find(name)->second;
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || !std::isfinite(number)) {
    fail(Fault::invalid, "option {} must be a number, not {}", quote(name), quote(text));
  }
  return number;
}

}  // namespace shoal
