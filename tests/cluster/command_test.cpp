#include "cluster/site.hpp"

namespace shoal::test {
namespace {

TEST_CASE("a task array prints in task order, though its first task ends last") {
  const auto out = either_site()->run(stage(
      "array", {"tasks = 60",
                shell("if ((SHOAL_TASK == 0)); then " + await_file("last") +
                      "; fi; echo $SHOAL_TASK; if ((SHOAL_TASK == SHOAL_TASKS - 1)); then touch last; fi")}));
  CHECK(out == join_lines(numbers_below(60)));
}

TEST_CASE("parameters reach commands as data, never as code") {
  const auto site = either_site();
  const std::string value = "[a,b] '; touch hit; \"$(touch hit)\" *";
  for (const auto& command :
       {shell(R"(printf '%s\n' "${note}")"), std::string(R"(command = ["printf", "%s\n", "${note}"])")}) {
    const auto job = "[params]\nnote = \"default\"\nn = 1\n" + stage("say", {command, R"(tasks = "${n}")"});
    CHECK(site->run(job) == "default\n");
    CHECK(lines_of(site->run(job, {"--set", "note=" + value, "--set=n=2"})) == Lines(2, value));
  }
  CHECK(entries_of(".").empty());
}

TEST_CASE("tasks get the caller's environment when embedded, and only its PATH on a cluster") {
  const auto site = either_site();
  const auto job =
      stage("env", {shell("echo $PATH/$MINE/$WORKER_SECRET/$STATED/$LC_ALL/$LC_COLLATE/${HOME:+home}; pwd"),
                    R"(env = { STATED = "stated" })"});
  const auto outcome =
      site->start_run(job, {}, {.variables = {"PATH=/bin:/usr/bin", "MINE=mine", "LC_ALL=POSIX"}})->wait();
  const std::string mine = site->embedded() ? "mine" : "";
  CHECK(lines_of(outcome.out) ==
        Lines{"/bin:/usr/bin/" + mine + "//stated//C/home", std::filesystem::current_path()});
}

TEST_CASE("tasks' standard error is shown while they run") {
  const auto site = either_site();
  const auto run =
      site->start_run(stage("talk", {shell("echo working >&2; " + await_file("go") + "; echo done")}));
  until("the log shows", [&] { return run->err() == "working\n"; });
  write_text("go", "");
  const auto outcome = run->wait();
  CHECK(outcome.status == 0);
  CHECK(outcome.out == "done\n");
  CHECK(outcome.err == "working\n");
}

TEST_CASE("a command may stop reading early, or end with a status that is allowed") {
  const auto site = either_site();
  write_text("in.txt", join_lines(numbers_below(300'000)));
  CHECK(site->run(stage("first", {R"(input = { files = "in.txt", split = "file" })", shell("head -1")})) ==
        "0\n");
  CHECK(site->run(stage("pipe", {shell("yes | head -1")})) == "y\n");
  CHECK(site->run(stage("none", {shell("echo a | grep b"), "ok_exit = [0, 1]"})).empty());
}

TEST_CASE(
    "megabytes pass from a file through commands unchanged, and the first outlasts a reader that stops") {
  const auto site = either_site();
  const auto text = join_lines(numbers_below(700'000));
  write_text("in.txt", text);
  const auto first = stage("first", {R"(input = { files = "in.txt" })", shell("cat && touch ended")});
  CHECK(site->run(first + stage("second", {R"(input = "first")", shell("head -1")})) == "0\n");
  CHECK(std::filesystem::exists("ended"));
  CHECK((site->run(first + stage("second", {R"(input = "first")", shell("cat /dev/stdin")})) == text));
}

TEST_CASE("a command that stops early never passes off a change to its file as the input") {
  Site site;
  const auto text = join_lines(numbers_below(700'000));
  for (const std::string change :
       {"truncate -s 100 in.txt", "printf XXXX | dd of=in.txt seek=1 bs=2 conv=notrunc"}) {
    write_text("in.txt", text);
    const auto outcome = site.try_run(stage("early", {R"(input = { files = "in.txt" })", "tasks = 1",
                                                      shell("read first; " + change + "; head -3")}));
    CHECK(outcome.status == 1);
    CHECK(contains(outcome.err, "while the job ran"));
  }
}

TEST_CASE("a long stream passes through an exchange unchanged") {
  const std::string stream = "yes 0123456789abcdefg | head -c 60000000; echo";
  const auto sums = either_site()->run(
      stage("direct", {shell("(" + stream + ") | cksum")}) + stage("source", {shell(stream)}) +
      stage("passed", {R"(input = { from = "source", exchange = "gather" })", shell("cksum")}));
  CHECK(contains(sums, " 60000001\n"));
  CHECK(sums.substr(0, sums.size() / 2) == sums.substr(sums.size() / 2));
}

TEST_CASE("a command may stop or fail far into a long stream, and the next task gets none of the rest") {
  Site site;
  const auto reading = [](const std::string& line) {
    return stage("source", {shell("yes 0123456789abcdefg | head -c 60000000")}) +
           stage("reader", {"input = { from = 'source', exchange = 'broadcast' }", "tasks = 2", shell(line)});
  };
  const std::string start = "head -c 55000007 | tail -c 18; echo";
  CHECK(site.run(reading(start), {"--resource", "cpu=1"}) == "\n0123456789abcdefg\n\n0123456789abcdefg\n");
  const auto failed = site.try_run(reading(start + "; exit 7"));
  CHECK(failed.status == 1);
  CHECK_MENTIONS(failed.err, "exited with status 7");
}

TEST_CASE("a broken pipe that may have skipped commands is a failure, with remedies that work") {
  Site site;
  for (const char* line : {"yes | head -1 >h && echo result", "set -e\nyes | head -1 >h\necho result"}) {
    const auto outcome = site.try_run(stage("cut", {shell(line), R"(output = { file = "out" })"}));
    CHECK(outcome.status == 1);
    CHECK_MENTIONS(outcome.err, "|| [ $? = 141 ]");
    CHECK(entries_of(".") == Lines{"h"});
  }
  CHECK(site.run(stage("on", {shell("yes | head -1 >h || [ $? = 141 ] && echo result")})) == "result\n");
  CHECK(site.run(stage("stated", {shell("yes | head -1 && true"), "ok_exit = [0, 141]"})) == "y\n");
}

TEST_CASE("a command that fails or cannot start gets its likely cause named") {
  Site site;
  for (const auto& [name, text] : {std::pair{"cr", "#!/bin/sh\r\n"},
                                   {"env-cr", "#!/usr/bin/env sh\r\n"},
                                   {"lost", "#! /absent/sh -e\n"},
                                   {"bare", "echo hi\n"}}) {
    write_text(name, text);
    std::filesystem::permissions(name, std::filesystem::perms::owner_all);
  }
  write_text("in.txt", "a\n");
  const std::vector<std::pair<Words, std::string>> cases{
      {{R"(command = ["./cr"])"}, "ends in CR"},
      {{R"(command = ["./env-cr"])"}, "LF line ends"},
      {{shell("./cr")}, "LF line ends"},
      {{R"(command = ["./lost"])"}, R"(names "/absent/sh")"},
      {{R"(command = ["./bare"])"}, "#!/bin/sh"},
      {{R"(command = ["bare"])"}, R"(write "./bare")"},
      {{R"(command = ["./in.txt"])"}, "chmod +x"},
      {{R"(command = ["wc -l"])"}, "no shell is involved"},
      {{R"(command = ["ls", "|", "wc"])"}, "no shell is involved"},
      {{shell("echo a | grep b")}, "ok_exit = [0, 1]"},
      {{shell("false"), R"(input = { files = "in.txt" })"}, R"(status 1 on "in.txt")"},
  };
  for (const auto& [keys, clue] : cases) {
    const auto outcome = site.try_run(stage("a", keys));
    CHECK(outcome.status == 1);
    CHECK_MENTIONS(outcome.err, clue);
  }
}

TEST_CASE("a process that keeps standard output open is reported, with the remedy") {
  Site site;
  const auto run = site.start_run(stage("a", {shell("(" + await_file("go") + "; echo late) &")}));
  until("the notice shows", [&] { return contains(run->err(), ">/dev/null"); });
  write_text("go", "");
  CHECK(run->wait().out == "late\n");
}

TEST_CASE("each runs a program for every item, with no shell, in item order") {
  const auto site = either_site();
  CHECK(site->output_of({"each", "--", "printf", "<%s|%s>\n", "{}", "[x,{}]"},
                        {.input = "a b\n$(touch hit)\n-n"}) ==
        "<a b|[x,a b]>\n<$(touch hit)|[x,$(touch hit)]>\n<-n|[x,-n]>\n");
  CHECK(site->output_of({"each", "-0", "echo"}, {.input = std::string("one\ntwo\0three\0", 14)}) ==
        "one\ntwo\nthree\n");
  CHECK(site->output_of({"each", "--", "false"}).empty());
  const auto many = join_lines(numbers_below(300));
  CHECK(site->output_of({"each", "--", "echo"}, {.input = many}) == many);
  CHECK(entries_of(".").empty());

  const auto failed = site->shoal({"each", "--", "test", "{}", "=", "good"}, {.input = "good\nbad\n"});
  CHECK(failed.status == 1);
  CHECK_MENTIONS(failed.err, R"("bad")");
}

TEST_CASE("the examples run") {
  const auto site = either_site();
  write_text("in/one", "The cat and the dog\n");
  write_text("in/two", "A dog, the end\n");
  const auto example = [&](const std::string& name, const std::string& setting) {
    return site->output_of({"run", SHOAL_SOURCE_DIR "/examples/" + name + ".toml", "--set", setting});
  };

  CHECK(example("word-count", "input=in").starts_with("the\t3\ndog\t2\n"));
  CHECK(std::stod(example("estimate-pi", "darts=5000")) == doctest::Approx(3.14).epsilon(0.05));
  example("vocabulary", "input=in");
  CHECK(read_text("out/vocabulary.txt") == "a\nand\ncat\ndog\nend\nthe\n");
  example("inverted-index", "input=in");
  CHECK_MENTIONS(join_lines(parts_of("out/index")), "dog\tone two\n");
}

TEST_CASE("every example is a valid job as it stands") {
  const Site site;
  for (const auto& name : entries_of(SHOAL_SOURCE_DIR "/examples")) {
    const auto path = SHOAL_SOURCE_DIR "/examples/" + name;
    if (name.ends_with(".toml") && contains(read_text(path), "[[stage]]"))
      CHECK_MENTIONS(site.output_of({"check", path}), "job ");
  }
}

}  // namespace
}  // namespace shoal::test
