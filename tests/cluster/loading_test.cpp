#include <filesystem>

#include "cluster/site.hpp"
#include "wire/credentials.hpp"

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

TEST_CASE("a scheduler that cannot load OpenSSL says so, and does not blame its keys") {
  const Site site;
  std::filesystem::create_directory("state");
  wire::Authority::make().save("state/authority.key");
  write_text("libssl.so.3", "not a library");
  const auto outcome = site.shoal({"scheduler", "--dir", "state", "--listen", "127.0.0.1:0"},
                                  {.variables = {"LD_LIBRARY_PATH=."}});
  CHECK(outcome.status == 1);
  CHECK(outcome.err.starts_with("error: a cluster needs OpenSSL"));
}

}  // namespace
}  // namespace shoal::test
