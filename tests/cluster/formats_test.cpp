#include "cluster/cluster.hpp"

namespace shoal::test {
namespace {

constexpr const char* notes_table = "\xEF\xBB\xBFid,note\r\n3,c\r\n1,\"x\n9,y\"\r\n,\r\n2,b";
constexpr const char* notes_input = R"(input = { files = "in", split = 7 })";

TEST_CASE("commands get whole rows under the header, and their file has it once") {
  const auto site = either_site();
  write_text("in/t.csv", notes_table);
  site->run(stage("copy", {notes_input, R"(command = ["cat"])", R"(output = { file = "out.csv" })"}));
  CHECK(read_text("out.csv") == "id,note\n3,c\n1,\"x\n9,y\"\n2,b\n");
  CHECK(site->run(stage("top", {notes_input, "tasks = 2", shell("head -1")})) == "id,note\nid,note\n");
}

TEST_CASE("equal first rows are dropped only where they are headers") {
  Site site;
  write_text("in.csv", "US,1\nUS,2\nUS,3\n");
  const auto first_fields = [&](const std::string& name, const std::string& output_keys) {
    site.run(stage("cut", {"input = { files = 'in.csv', header = false, split = 5 }", shell("cut -d, -f1"),
                           "output = { file = '" + name + "'" + output_keys + " }"}));
    return read_text(name);
  };
  CHECK(first_fields("all.csv", "") == "US\nUS\nUS\n");
  CHECK(first_fields("one.csv", ", header = true") == "US\n");
}

TEST_CASE("grep sees the line breaks in quoted fields, and the NUL bytes in lines") {
  using namespace std::string_literals;
  Site site;
  write_text("in/t.csv", notes_table);
  write_text("in.txt", "x\0y\n"s);
  const auto grep = [&](const std::string& input, const std::string& pattern) {
    return site.run(stage("grep", {input, "operator = 'grep'", "options = { pattern = " + pattern + " }"}));
  };
  for (const char* pattern : {R"('x\s9')", R"('x\n9')", R"("x\n9")"}) {
    CHECK(grep(notes_input, pattern) == "id,note\n1,\"x\n9,y\"\n");
  }
  CHECK(grep("input = { files = 'in.txt' }", R"('x\sy')").empty());
}

TEST_CASE("rows stay whole through operators and exchanges, and get their header back") {
  const auto site = either_site();
  write_text("in/t.csv", notes_table);
  const auto sorted = [](const std::string& output) {
    return stage("sorted", {notes_input, R"(operator = "sort")", "tasks = 3", output});
  };
  const std::string table = "id,note\n1,\"x\n9,y\"\n2,b\n3,c\n";
  CHECK(site->run(sorted("")) == table);
  CHECK(site->run(sorted("") + stage("all", {R"(input = { from = "sorted", exchange = "gather" })",
                                             shell("cat")})) == table);

  site->run(sorted(R"(output = { file = "sorted.csv" })"));
  CHECK(read_text("sorted.csv") == table);

  site->run(sorted(R"(output = { dir = "parts" })"));
  for (const auto& part : parts_of("parts")) CHECK(part.starts_with("id,note\n"));
  CHECK(site->run(stage(
            "again", {R"(input = { files = "parts", format = "csv" })", R"(operator = "sort")"})) == table);
}

TEST_CASE("operators that make new records see no header") {
  Site site;
  write_text("in/t.tsv", "fruit\tcount\napple\t2\n\"sour\ncherry\"\t1\napple\t3\n");
  CHECK(site.run(stage("totals", {notes_input, R"(operator = "sum")"}) +
                 stage("sorted", {R"(input = "totals")", R"(operator = "sort")"})) ==
        "\"sour\ncherry\"\t1\napple\t5\n");
  CHECK(site.run(stage("words", {notes_input, R"(operator = "words")"})) ==
        "apple\n2\n\"sour\ncherry\"\n1\napple\n3\n");
}

TEST_CASE("a damaged table fails the job with its file and line, and leaves no output") {
  Site site;
  write_text("in/t.csv", "a,b\n1,2\n3,\"open\n4,5\n");
  const auto outcome =
      site.try_run(stage("copy", {notes_input, shell("cat"), R"(output = { file = "out.csv" })"}));
  CHECK(outcome.status == 1);
  CHECK_MENTIONS(outcome.err, "\"in/t.csv\", at byte 8: in line 3");
  CHECK(entries_of(".") == Lines{"in"});
}

}  // namespace
}  // namespace shoal::test
