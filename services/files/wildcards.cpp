#include "files/wildcards.hpp"

#include <fnmatch.h>

#include <clocale>

namespace shoal::files {

bool name_matches(const std::string& part, const char* name) {
  // `?` and `[…]` stand for a character, not a byte, whatever the process's locale.
  static const auto utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const auto previous = ::uselocale(utf8);
  const bool matches = ::fnmatch(part.c_str(), name, FNM_PERIOD) == 0;
  ::uselocale(previous);
  return matches;
}

}  // namespace shoal::files
