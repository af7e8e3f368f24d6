#include "cli/options.hpp"

#include <charconv>
#include <cstdlib>

#include "base/error.hpp"
#include "base/text.hpp"

namespace shoal::cli {
namespace {

std::string access_from_environment() {
  const char* path = std::getenv("SHOAL_ACCESS");
  return path == nullptr ? "" : path;
}

}  // namespace

AccessOption::AccessOption(Arguments& arguments) {
  arguments.option("--access", "FILE", path_, "The cluster's access file; by default, $SHOAL_ACCESS");
}

bool AccessOption::given() const { return path_ || !access_from_environment().empty(); }

std::string AccessOption::path() const {
  if (!given()) fail(Fault::invalid, "this command needs a cluster; pass --access FILE, or set SHOAL_ACCESS");
  return path_.value_or(access_from_environment());
}

std::uint64_t JobIdOperand::value() const { return parse_number(text_, "a job id; shoal jobs lists them"); }

std::uint64_t parse_number(std::string_view text, std::string_view what) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end() || number < 0) {
    fail(Fault::invalid, "{} is not {}", quote(text), what);
  }
  return number;
}

}  // namespace shoal::cli
