#include "job/location.hpp"

#include "base/text.hpp"

namespace shoal::job {

std::string Location::cite(std::string_view message) const {
  if (!file) return std::string(message);
  return fmt::format("{}\n  --> {}{}", message, printable(*file), line == 0 ? "" : fmt::format(":{}", line));
}

}  // namespace shoal::job
