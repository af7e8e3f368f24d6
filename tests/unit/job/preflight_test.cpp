#include "job/preflight.hpp"

#include <doctest/doctest.h>
#include <unistd.h>

#include "jobs.hpp"
#include "support/errors.hpp"
#include "support/scratch.hpp"

namespace shoal::test {
namespace {

std::string preflight_error(const Names& keys) {
  return error_of([&] { job::preflight(job_of(stages(keys)), true); });
}

std::string copying(const std::string& pattern, const std::string& output) {
  return "name='copy'; command='cat'; input={files='" + pattern + "'}; output={" + output + "}";
}

TEST_CASE("an output that its input would take in is refused, unless it is that very path") {
  const Scratch scratch;
  write_text("data/a.txt", "x");
  write_text("parts/part-00000", "x");
  std::filesystem::create_directory_symlink("data", "alias");
  using Cases = std::vector<std::pair<std::string, std::string>>;
  for (const auto& [pattern, output] : Cases{{"data", "dir='data/sorted'"},
                                             {"alias/", "file='./data/x/y'"},
                                             {"data/*.txt", "file='alias/b.txt'"},
                                             {"**/*.txt", "file='new/deep/b.txt'"},
                                             {"*/part-*", "dir='out'"},
                                             {"d*", "dir='done'"},
                                             {".", "dir='out'"}}) {
    const auto error = preflight_error({copying(pattern, output)});
    CHECK_MESSAGE(contains(error, "read it back"), pattern);
    CHECK(error.ends_with("job.toml:5"));
  }
  for (const auto& [pattern, output] : Cases{{"data/a.txt", "file='alias/a.txt'"},
                                             {"parts", "dir='parts'"},
                                             {"data", "dir='data/_sorted'"},
                                             {"data", "dir='data2'"},
                                             {"data/*.txt", "dir='data/sorted'"},
                                             {"**/*.txt", "dir='out'"},
                                             {"*/", "file='b'"}}) {
    CHECK_MESSAGE(preflight_error({copying(pattern, output)}) == "no error", pattern);
  }
}

TEST_CASE("a file is rewritten in place only through views that cover it") {
  const Scratch scratch;
  write_text("a.bin", "012345");
  const auto error = [](const std::string& views) {
    return preflight_error({copying("a.bin", "file='./a.bin', " + views)});
  };
  for (const char* views :
       {"view={extent=2, blocks=[[0, 1]]}", "view={displacement=1}", "view={shape=[5]}"}) {
    CHECK(contains(error(views), "would lose the bytes"));
  }
  CHECK(error("views=[{extent=2, blocks=[[0, 1]]}, {extent=2, blocks=[[1, 1]]}]") == "no error");
}

TEST_CASE("a stage must wait for the stage whose output it reads") {
  const Scratch scratch;
  const std::string writer = "name='s'; command='ls'; output={dir='A'}";
  const auto reader = [](const std::string& pattern) {
    return "name='r'; command='cat'; input={files='" + pattern + "'}";
  };
  const std::string remedy = R"("A" is the output of stage "s"; add after = ["s"])";
  for (const bool exists : {false, true}) {
    if (exists) write_text("A/part-00000", "old");
    for (const char* pattern : {"A", "A/part-*", "A/part-00000", "*"}) {
      CHECK(contains(preflight_error({writer, reader(pattern)}), remedy));
      CHECK(preflight_error({writer, reader(pattern) + "; after='s'"}) == "no error");
    }
  }
  CHECK(preflight_error({writer, "name='m'; command='ls'; after='s'", reader("A") + "; after='m'"}) ==
        "no error");
  // Reading a stage's records does not publish its output.
  CHECK(contains(preflight_error({writer, "name='m'; command='ls'; input='s'", reader("A") + "; after='m'"}),
                 remedy));
  CHECK(preflight_error({writer + "; after='r'", reader("A")}) == "no error");
}

TEST_CASE("a lack of permission is refused only if tasks run under the caller's account") {
  namespace fs = std::filesystem;
  const auto reading = job_of(stages({"name='a'; command='cat'; input={files='in'}"}));
  const auto writing = job_of(stages({"name='a'; command='ls'; output={dir='in/new/out'}"}));
  const Scratch scratch;
  write_text("in/open", "x");
  write_text("in/secret", "x");
  fs::permissions(".", fs::perms::others_exec, fs::perm_options::add);
  fs::permissions("in/secret", fs::perms::none);
  fs::permissions("in", static_cast<fs::perms>(0555));

  // Root may do anything. The saved id lets it come back.
  const uid_t own = ::getuid();
  constexpr uid_t nobody = 65534;
  if (own == 0) REQUIRE(::setresuid(nobody, nobody, own) == 0);
  for (const auto* job : {&reading, &writing}) {
    CHECK_NOTHROW(job::preflight(*job, false));
    const auto error = error_of([&] { job::preflight(*job, false, job::TaskAccount::callers); });
    CHECK(contains(error, "Permission denied\n  --> job.toml:4"));
  }
  REQUIRE(::setresuid(own, own, own) == 0);
  fs::permissions("in", fs::perms::owner_all);
}

}  // namespace
}  // namespace shoal::test
