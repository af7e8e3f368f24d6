#include "job/shell_line.hpp"

#include <doctest/doctest.h>

#include <string>

namespace shoal::test {
namespace {

TEST_CASE("a broken pipe is harmless where it can skip no command") {
  for (const std::string line :
       {"yes | head -1", "cd x && yes | head -1", "a | awk 'x && y' | head", R"(a | awk "x && \"y\"" | head)",
        "a | head; b | head", "a 2>&1 |& head # && b", "set -e\nb\na |\n  head \\\n -1\n\n# it's done\n",
        "set -u; grep -e x | head; b", R"(a | grep \&\& | head)"}) {
    CHECK_MESSAGE(job::broken_pipe_is_harmless(line), line);
  }
}

TEST_CASE("a broken pipe is not harmless where it may have skipped commands") {
  for (const std::string line :
       {"seq 100000 | head -1 > h && echo result", "a|b&&c", "set -e\nsort | head\necho",
        "set -euo pipefail; a | b; c", "set -u -o errexit; a | b; c", "set -e; for f in *; do a | b; done",
        "(set -e; a | b; c)", R"sh(x="$(a | b)" && c | d)sh", "a | b || exit; c",
        "# it's\na | b && c # isn't", "echo $#; a | b && c", "./script", "a || b",
        "a | b <<END\nit's\nEND\nc | d && e"}) {
    CHECK_MESSAGE(!job::broken_pipe_is_harmless(line), line);
  }
}

}  // namespace
}  // namespace shoal::test
