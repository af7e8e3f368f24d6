#include "job/job_file.hpp"

#include <doctest/doctest.h>

#include "job/preflight.hpp"
#include "jobs.hpp"
#include "support/errors.hpp"
#include "support/scratch.hpp"

namespace shoal::test {
namespace {

using namespace std::chrono_literals;

job::Command first_command(const job::Job& job) { return std::get<job::Command>(job.stages.front().action); }

TEST_CASE("every key of a stage is read") {
  const job::Job job = job_of(R"(
    name = "nightly"
    queue = "research"
    priority = -3
    [[stage]]
    name = "a"
    command = ["tool", "-n", 5]
    inputs = { z = { files = ["x", "y"], format = "fixed", record_bytes = 100, key_bytes = 10, split = "1KiB" }, b = { from = "b", exchange = "hash", sorted = true } }
    output = { file = "out", compression = "gzip" }
    tasks = 4
    after = ["b"]
    resources = { cpu = 0.5, memory = "2GiB" }
    profile = "large"
    labels = { disk = "ssd" }
    env = { MODE = "fast" }
    ok_exit = [0, 1]
    retries = 2
    rerun = false
    time_limit = "90s"
    [[stage]]
    name = "b"
    operator = "map"
    options = { lower = true })");
  CHECK(job.name == "nightly");
  CHECK(job.queue == "research");
  CHECK(job.priority == -3);

  const job::JobStage& a = job.stages.at(0);
  CHECK(first_command(job).arguments == Names{"tool", "-n", "5"});
  CHECK(first_command(job).ok_exit == std::vector{0, 1});
  CHECK(first_command(job).environment == Names{"MODE=fast"});
  CHECK(std::get<files::Input>(a.inputs.at(0).source) ==
        files::Input{{"x", "y"}, "fixed", {100, 10}, {files::Split::Rule::size, 1024}});
  CHECK(a.inputs.at(1).upstream()->stage == 1);
  CHECK(a.inputs.at(1).upstream()->exchange == job::Exchange::hash);
  CHECK(a.inputs.at(1).upstream()->sorted);
  CHECK(a.output->target == files::Output{files::Output::Kind::file, "out", false, files::Compression::gzip});
  CHECK(a.tasks == 4U);
  CHECK(a.after == std::vector<job::JobStageIndex>{1});
  CHECK(a.resources == NamedResources{{"cpu", whole_unit / 2}, {"memory", 2 * gib}});
  CHECK(a.profile == "large");
  CHECK(a.labels == Labels{{"disk", "ssd"}});
  CHECK(a.retries == 2);
  CHECK_FALSE(a.rerun);
  CHECK((a.time_limit == 90s));
  CHECK(std::get<job::JobOperator>(job.stages.at(1).action).call.options == Options{{"lower", "true"}});
}

TEST_CASE("a job with no name takes its file's") {
  CHECK(job_of(stages({"name='a'; command='ls'"})).name == "job");
}

TEST_CASE("a shell line is never substituted, gets parameters as variables, and may end by a broken pipe") {
  const auto command = first_command(
      job_of("params = { note = '', mode = 'slow' }\n" +
                 stages({"name='a'; command='echo ${note} ${HOME} | head'; ok_exit=[1]; env={mode='fast'}"}),
             {"note=$(reboot)=1"}));
  CHECK(command.arguments == Names{"bash", "-o", "pipefail", "-c", "echo ${note} ${HOME} | head"});
  CHECK(command.environment == Names{"mode=fast", "note=$(reboot)=1"});
  CHECK(command.ok_exit == std::vector{1, 141});
}

TEST_CASE("parameters are put into arguments, paths and counts once") {
  const job::Job job = job_of("params = { a = '${b}', b = 'x', n = 3 }\n" +
                                  stages({"name='a'; command=['echo', '${a}${b}', '$${b}', '$b $$ {}']; "
                                          "tasks='${n}'; output={dir='out/${b}'}"}),
                              {"n=7"});
  CHECK(first_command(job).arguments == Names{"echo", "${b}x", "${b}", "$b $$ {}"});
  CHECK(first_command(job).environment.empty());
  CHECK(job.stages[0].tasks == 7U);
  CHECK(job.stages[0].output->target.path == "out/x");
}

TEST_CASE("parameters must be declared, and harmless as environment variables") {
  const std::string stage = stages({"name='a'; command='ls'; tasks='${count}'"});
  const std::string declared = "params = { count = 1 }\n" + stage;
  CHECK(contains(refusal_of(declared, {"cuont=2"}), "did you mean \"count\""));
  CHECK(contains(refusal_of(declared, {"count"}), "NAME=VALUE"));
  CHECK(contains(refusal_of(declared, {"count=2x"}), "not \"2x\""));
  CHECK(contains(refusal_of(stage), "\"count\" is not declared"));
  CHECK(contains(refusal_of("params = { LD_PRELOAD = '' }\n" + stage), "not a parameter name"));
  CHECK(contains(refusal_of("params = { https_proxy = '' }\n" + stage), "proxy"));
}

TEST_CASE("a bad key of a stage is refused with its line and a remedy") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"comand='x'", "did you mean \"command\""},
      {"tasks=0", "from 1 to"},
      {"tasks=-1", "not -1"},
      {"tasks=99999999999", "not 99999999999"},
      {"tasks=1.5", "not the fraction 1.5"},
      {"retries=-1", "from 0 to"},
      {"rerun='no'", "true or false"},
      {"time_limit=90", "\"90s\""},
      {"time_limit='0s'", "longer than 0"},
      {"resources={memory='lots'}", "\"lots\""},
      {"resources={memory=4}", "with a unit"},
      {"resources={cpu=0}", "more than 0"},
      {"ok_exit=[256]", "from 0 to 255"},
      {"ok_exit=[]", "not an empty list"},
      {"env={'A=B'=1}", "environment variable"},
      {"options={a=1}", "only for a stage with an operator"},
      {"after=['nobody']", "\"nobody\", which is not a stage"},
      {"input='wrods'", "did you mean \"words\""},
      {"input='books/*.txt'", "{ files = \"books/*.txt\" }"},
      {"input=['words']", "a stage's name"},
      {"input={from='words', exchange='hahs'}", "did you mean \"hash\""},
      {"input={file='x'}", "did you mean \"files\""},
      {"input={files=[]}", "one or more paths"},
      {"input={files='${x'}", "with no }"},
      {"input={files='x', split=0}", "at least 1 byte"},
      {"input={files='x', format='fixed'}", "record_bytes"},
      {"input={files='x', format='fixed', record_bytes=4, key_bytes=5}", "from 1 to 4"},
      {"input={files='x', record_bytes=4}", "format = \"fixed\""},
      {"output='out'", "{ dir = "},
      {"output={dir=''}", "is empty"},
      {"output={dir='~/out'}", "write the full path"},
      {"input={files='~'}", "write the full path"},
      {"output={file='s3://bucket/out'}", "is a URL"},
      {"output={dir='a', file='b'}", "exactly one"},
      {"input={files='x', types={a='INT'}}", "only for an input of a stage with"},
      {"output={dir='x', format='parquet'}", "only a stage with \"sql\" writes Parquet"},
      {"input={files='x', format='cvs'}", "did you mean \"csv\""},
      {"input={files='x', view={etype='int33'}}", "did you mean"},
      {"input={files='x', view={extent=4, blocks=[0, 1]}}", "[[offset, length]]"},
      {"input={files='x', view={extent=4, blocks=[[3, 2]]}}", "passes the extent of 4"},
      {"input={files='x', view={shape=[2], tiles=1}}", "not both"},
      {"input={files='x', views=[{}], split=4}", "remove \"split\""},
      {"output={dir='x', view={}}", "use \"file\""},
      {"output={file='x.gz', view={}}", "cannot be compressed"},
      {"output={file='x', view={start=[1]}}", "need the array's \"shape\""},
      {"output={file='x.parquet'}", "would be no .parquet file"},
      {"output={file='x.npy', view={}}", "would be no .npy file"},
      {"output={file='x', format='npy'}", "no .npy header"},
      {"output={dir='x', header=true}", "only for a command's"},
      {"output={file='x', header=1}", "true or false"},
      {"gang=1", "true or false"},
      {"per_partition=true", "only for a stage with sql"},
  };
  for (const auto& [key, clue] : cases) {
    const std::string message = refusal_of(stages({"name='words'; command='ls'; " + key}));
    INFO(message);
    CHECK(contains(message, clue));
    CHECK(message.ends_with("\n  --> job.toml:4"));
  }
}

TEST_CASE("names that only resemble a home folder or a URL are paths") {
  CHECK(refusal_of(
            stages({"name='a'; command='cat'; input={files=['./~', '~lock', '12:', 'c:/x', 'a/b://c']}"})) ==
        "no error");
}

TEST_CASE("an output of bytes is compressed only where that is stated") {
  const auto compression = [](const std::string& keys) {
    const job::Job job = job_of(stages({"name='a'; command='gzip'; output={file='a.gz', " + keys + "}"}));
    return job.stages[0].output->target.compression;
  };
  CHECK(compression("format='bytes'") == files::Compression::none);
  CHECK(compression("format='bytes', compression='zstd'") == files::Compression::zstd);
  CHECK_FALSE(compression("format='lines'"));
}

TEST_CASE("a job whose plan would be far larger than its file is refused") {
  const std::string params = "params = { long = '' }\n";
  const Names settings{"long=" + std::string(mib, 'x')};
  std::string uses;
  std::string inputs;
  Names shell_lines;
  for (int i = 0; i < 65; ++i) {
    uses += "${long}";
    inputs += fmt::format("; inputs.i{}={{files='x'}}", i);
    shell_lines.push_back(fmt::format("name='s{}'; command='ls'", i));
  }
  CHECK(
      contains(refusal_of(params + stages({"name='a'; command=['" + uses + "']"}), settings), "over 64 MiB"));
  CHECK(contains(refusal_of(params + stages(shell_lines), settings), "over 64 MiB"));
  CHECK(contains(refusal_of(stages({"name='a'; command='cat'" + inputs})), "may have 64 inputs of files"));
}

TEST_CASE("a job needs stages, each with a name of its own and one thing to run") {
  CHECK(contains(refusal_of(""), "no stages"));
  CHECK(contains(refusal_of("[stage]\nname='a'"), "two brackets"));
  CHECK(contains(refusal_of(stages({"command='ls'"})), "has no \"name\""));
  CHECK(contains(refusal_of(stages({R"(name="a\u001b"; command='ls')"})), "control characters"));
  CHECK(contains(refusal_of(stages({"name='a'"})), "exactly one"));
  CHECK(contains(refusal_of(stages({"name='a'; command='ls'; operator='map'"})), "exactly one"));
  CHECK(contains(refusal_of(stages({"name='a'; command=[]"})), "a shell line"));
  CHECK(contains(refusal_of(stages({"name='a'; command='ls'", "name='a'; command='ls'"})), "on line 1"));
  CHECK(contains(refusal_of(stages(Names(job::max_job_stages + 1, ""))), "may have 20000 stages"));
}

TEST_CASE("no output may be another, or lie inside one") {
  const auto writing = [](const Names& paths) {
    Names keys;
    for (const std::string& path : paths)
      keys.push_back(fmt::format("name='{0}'; command='ls'; output={{dir='{0}'}}", path));
    return refusal_of(stages(keys));
  };
  CHECK(contains(writing({"out", "./x/../out/"}), "also the output of stage \"out\""));
  CHECK(contains(writing({"out/a/b", "out.old", "out"}), "inside the output of stage \"out\""));
  CHECK(writing({"out", "output", "out.old/a"}) == "no error");
}

TEST_CASE("preflight finds a missing input and an existing output, with their lines") {
  const job::Job job =
      job_of(stages({"name='a'; command='cat'; input={files='in.txt'}; output={file='out.txt'}"}));
  const Scratch scratch;
  CHECK(error_of([&] { job::preflight(job, false); }).ends_with("job.toml:4"));
  write_text("in.txt", "x");
  write_text("out.txt", "x");
  CHECK(error_of([&] { job::preflight(job, false); }).ends_with("job.toml:5"));
  CHECK_NOTHROW(job::preflight(job, true));
}

TEST_CASE("preflight passes over files that an earlier stage may make") {
  const job::Job job = job_of(stages({"name='fetch'; command='touch later'",
                                      "name='b'; command='cat'; after='fetch'; input={files='later'}",
                                      "name='c'; command='cat'; inputs={b='b', more={files='later'}}"}));
  const Scratch scratch;
  CHECK_NOTHROW(job::preflight(job, false));
}

}  // namespace
}  // namespace shoal::test
