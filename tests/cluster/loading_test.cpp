#include "cluster/site.hpp"

namespace shoal::test {
namespace {

TEST_CASE("no library is loaded from the working folder") {
  const auto site = either_site();
  for (const char* name : {"libc.so.6", "libssl.so.3", "libshoal-actors.so"})
    write_text(name, "not a library");
  CHECK(site->run(stage("say", {shell("echo done")})) == "done\n");
}

TEST_CASE("only the executors of a cluster have OpenSSL loaded") {
  const auto site = either_site();
  const auto maps = site->run(stage("look", {shell("cat /proc/$PPID/maps")}));
  CHECK(contains(maps, "shoal-pool"));
  CHECK(contains(maps, "libssl") == !site->embedded());
}

}  // namespace
}  // namespace shoal::test
