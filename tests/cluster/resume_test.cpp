#include "cluster/cluster.hpp"

namespace shoal::test {
namespace {

/// Its second stage fails in task 1 until the file `mended` exists.
std::string mendable_job() {
  return "[params]\nnote = \"\"\n" +
         stage("read",
               {R"(input = { files = "in/*", split = "file" })", shell("echo read$SHOAL_TASK >> ran; cat")}) +
         stage("sorted", {R"(input = "read")", R"(operator = "sort")", "tasks = 3"}) +
         stage("write", {R"(input = "sorted")", R"(output = { file = "out.txt" })",
                         shell("echo write$SHOAL_TASK >> ran; cat; [ $SHOAL_TASK != 1 -o -e mended ]")});
}

void write_mendable_input() {
  std::filesystem::create_directory("in");
  write_text("in/a", "f\nb\nd\n");
  write_text("in/b", "c\ne\na\n");
}

void check_mended() {
  CHECK(read_text("out.txt") == "a\nb\nc\nd\ne\nf\n");
  CHECK(sorted_lines_of(read_text("ran")) == Lines{"read0", "read1", "write0", "write1", "write1", "write2"});
  CHECK(entries_of(".") == Words{"in", "mended", "out.txt", "ran"});
}

TEST_CASE("a job that kept going resumes with only the tasks that failed, and leaves nothing behind") {
  const auto site = either_site();
  write_mendable_input();
  const auto job = site->job_file(mendable_job());
  const auto failed = site->shoal({"run", job, "--keep-going"});
  CHECK(failed.status == 1);
  CHECK_MENTIONS(failed.err, "task 1");
  CHECK_FALSE(std::filesystem::exists("out.txt"));
  write_text("mended", "");
  site->output_of({"run", job, "--resume"});
  check_mended();
}

TEST_CASE("retry finishes a submitted job that kept going") {
  Cluster cluster;
  write_mendable_input();
  const auto id =
      lines_of(cluster.output_of({"submit", cluster.job_file(mendable_job()), "--keep-going"})).at(0);
  CHECK(cluster.shoal({"wait", id}).status == 1);
  write_text("mended", "");
  const auto again = lines_of(cluster.output_of({"retry", id})).at(0);
  cluster.output_of({"wait", again});
  check_mended();
  CHECK_MENTIONS(cluster.shoal({"retry", again}).err, "has succeeded");
}

TEST_CASE("resuming is refused when there is nothing to resume, or the job or its input has changed") {
  Site site;
  write_mendable_input();
  const auto job = site.job_file(mendable_job());
  const auto refusal = [&](const Words& more) {
    Words arguments{"run", job, "--resume"};
    arguments.insert(arguments.end(), more.begin(), more.end());
    const auto outcome = site.shoal(arguments);
    CHECK(outcome.status == 2);
    return outcome.err;
  };
  CHECK_MENTIONS(refusal({}), "nothing to resume");
  CHECK(site.shoal({"run", job, "--keep-going"}).status == 1);
  CHECK_MENTIONS(refusal({"--set", "note=other"}), "have changed");
  write_text("in/c", "g\n");
  CHECK_MENTIONS(refusal({}), "input files have changed");
  CHECK(lines_of(read_text("ran")).size() == 5);

  write_text("mended", "");
  site.output_of({"run", job, "--keep-going"});
  CHECK(read_text("out.txt") == "a\nb\nc\nd\ne\nf\ng\n");
}

TEST_CASE(
    "a resumed job prints all of its output, from queries and gangs too, and a gang runs again only whole") {
  Site site;
  const auto job = site.job_file(
      stage("good",
            {"tasks = 2", "gang = true", shell("echo good >> ran; printf 'n\\n%s\\n' $((RANK + 1))")}) +
      stage("total", {R"(input = { from = "good", format = "csv" })",
                      R"(sql = "SELECT sum(n) AS total FROM input")"}) +
      stage("bad", {"tasks = 2", "gang = true", R"(after = ["total"])",
                    shell("echo bad >> ran; touch bad.$RANK; " + await_file("bad.$((1 - RANK))") +
                          "; [ $RANK = 0 -o -e mended ]; echo $?; [ $RANK = 0 -o -e mended ]")}));
  CHECK(site.shoal({"run", job, "--keep-going"}).status == 1);
  write_text("mended", "");
  CHECK(site.output_of({"run", job, "--resume"}) == "total\n3\n0\n0\n");
  CHECK(sorted_lines_of(read_text("ran")) == Lines{"bad", "bad", "bad", "bad", "good", "good"});
}

TEST_CASE("two jobs cannot use the same kept results at once") {
  Cluster cluster(1);
  const auto job = cluster.job_file(stage("a", {shell("[ -e mended ] || exit 1; " + await_file("go"))}));
  const auto id = lines_of(cluster.output_of({"submit", job, "--keep-going"})).at(0);
  CHECK(cluster.shoal({"wait", id}).status == 1);
  write_text("mended", "");
  const auto again = lines_of(cluster.output_of({"retry", id})).at(0);
  CHECK_MENTIONS(cluster.shoal({"retry", id}).err, "job " + again + " is the same job");
  write_text("go", "");
  CHECK(cluster.shoal({"wait", again}).status == 0);
}

TEST_CASE("runs with other parameters keep their results apart, and only in a folder of their own") {
  Site site;
  const auto job = site.job_file(
      "[params]\nx = \"\"\n" +
      stage("a",
            {"tasks = 2", shell("echo $x >> ran; echo $x; [ $SHOAL_TASK = 0 -o $x = 2 -o -e mended ]")}));
  CHECK(site.shoal({"run", job, "--keep-going", "--set", "x=1"}).status == 1);
  CHECK(site.output_of({"run", job, "--keep-going", "--set", "x=2"}) == "2\n2\n");
  write_text("mended", "");
  const auto kept = entries_of(".").front();
  std::filesystem::permissions(kept, std::filesystem::perms::all);
  CHECK_MENTIONS(site.shoal({"run", job, "--resume", "--set", "x=1"}).err,
                 "not a folder of this account's alone");
  std::filesystem::permissions(kept, std::filesystem::perms::owner_all);
  CHECK(site.output_of({"run", job, "--resume", "--set", "x=1"}) == "1\n1\n");
  CHECK(sorted_lines_of(read_text("ran")) == Lines{"1", "1", "1", "2", "2"});
}

TEST_CASE("an output that was published early stays, and its readers are not run again") {
  Site site;
  const auto job = site.job_file(
      stage("first", {shell("echo first >> ran; echo a"), R"(output = { file = "early.txt" })"}) +
      stage("second", {R"(input = { files = "early.txt" })", R"(after = ["first"])", "rerun = false",
                       shell("echo second >> ran; cat")}) +
      stage("third", {R"(after = ["second"])", shell("[ -e mended ]")}));
  CHECK(site.shoal({"run", job, "--keep-going"}).status == 1);
  write_text("mended", "");
  CHECK(site.output_of({"run", job, "--resume"}) == "a\n");
  CHECK(read_text("ran") == "first\nsecond\n");
  CHECK(entries_of(".") == Words{"early.txt", "mended", "ran"});
}

}  // namespace
}  // namespace shoal::test
