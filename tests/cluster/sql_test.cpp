#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <filesystem>

#include "cluster/cluster.hpp"

namespace shoal::test {
namespace {

std::string sql(std::string_view query) { return fmt::format("sql = '''{}'''", query); }

/// `k` is `i % 10`, and `v` is `i`, for each `i` below 1,000.
void write_numbers() {
  std::string text = "k,v\n";
  for (int i = 0; i < 1000; ++i) text += fmt::format("{},{}\n", i % 10, i);
  write_text("numbers.csv", text);
}

constexpr const char* numbers_input = R"(input = { files = "numbers.csv" })";

TEST_CASE("shoal sql prints CSV, JSON or an aligned table") {
  const auto site = either_site();
  write_text("t.csv", "name,price\n\"a, \"\"b\"\"\nc\",1.5\npear,\n");
  const auto print = [&](const char* format, const char* query = "FROM t; -- all") {
    return site->output_of({"sql", query, "--table", "t=t.csv", "--format", format, "--tasks", "2"});
  };
  CHECK(print("csv") == "name,price\n\"a, \"\"b\"\"\nc\",1.5\npear,\n");
  CHECK(print("json") ==
        "[\n{\"name\":\"a, \\\"b\\\"\\nc\",\"price\":1.5},\n{\"name\":\"pear\",\"price\":null}\n]\n");
  CHECK(print("table") == "name      price\n--------  -----\na, \"b\" c    1.5\npear\n");
  CHECK(print("table", "SELECT '東京' AS city, 'e\u0301' AS e, 1 AS n") ==
        "city  e  n\n----  -  -\n東京  e\u0301  1\n");
  CHECK(print("csv", "FROM t WHERE false") == "name,price\n");
  CHECK(print("json", "FROM t WHERE false") == "[]\n");
}

TEST_CASE("the lines of a very long quoted field never pass for rows, and the advice about it works") {
  Cluster cluster(2);
  std::string table = "id,note\n";
  for (int i = 0; i < 200'000; ++i) table += "1,short\n";
  table += "2,\"";
  for (int i = 0; i < 2'000'000; ++i) table += "77,inner\n";
  write_text("t.csv", table + "\"\n3,last\n");
  Words count{"sql", "SELECT count(*) AS n FROM t", "--table", "t=t.csv", "--split", "10MiB"};
  CHECK_MENTIONS(cluster.shoal(count).err, "in line 200002, a quote makes this row run over several lines");
  count.insert(count.end(), {"--option", "t.long_rows=true"});
  CHECK(cluster.output_of(count) == "n\n200002\n");
  CHECK(cluster.run(stage("q", {"input = { files = 't.csv', split = '10MiB' }", "per_partition = true",
                                sql("SELECT id FROM input LIMIT 1")})) == "id\n1\n3\n");

  write_text("t.csv", "a,b\n\"1,2\n");
  CHECK(cluster.output_of({"sql", "SELECT b FROM t", "--table", "t=t.csv", "--option", R"(t.quote="")"}) ==
        "b\n2\n");
}

TEST_CASE("a wrong query is refused with DuckDB's message before any task runs") {
  const auto site = either_site();
  write_numbers();
  const auto outcome = site->try_run(stage("early", {shell("touch ran")}) +
                                     stage("q", {numbers_input, sql("SELECT vv FROM input")}));
  CHECK(outcome.status == 2);
  CHECK_MENTIONS(outcome.err, R"(stage "q": Binder Error)");
  CHECK_MENTIONS(outcome.err, "LINE 1: SELECT vv FROM input");
  CHECK_FALSE(std::filesystem::exists("ran"));

  // Here the query's own planning comes first.
  const auto alone = site->try_run(stage("q", {numbers_input, sql("SELECT vv FROM input")}) +
                                   stage("late", {R"(input = "q")", shell("touch ran")}));
  CHECK(alone.status == 2);
  CHECK(alone.err == outcome.err);
  CHECK_FALSE(std::filesystem::exists("ran"));
}

TEST_CASE("a malformed table is refused in the same words by `run` as by `check`") {
  Site site;
  write_text("cr.csv", "a,b\r1,2\r");
  const auto outcome = site.try_run(stage("q", {R"(input = { files = "cr.csv" })", sql("FROM input")}));
  CHECK(outcome.status == 2);
  CHECK_MENTIONS(outcome.err, R"(stage "q": "cr.csv", at byte 3)");
}

TEST_CASE("a query over other queries is checked against their results before any task runs") {
  Site site;
  std::string text = "k,v\n";
  for (int i = 0; i < 100'000; ++i) text += "1234,1\n";
  write_text("numbers.csv", text + "007,1\n");
  const auto job = [](const char* last) {
    return stage("a", {numbers_input, sql("FROM input"), R"(output = { file = "a.csv" })"}) +
           stage("b", {R"(input = "a")", sql("SELECT k, [v] AS vs FROM input")}) +
           stage("c", {R"(input = "b")", sql(last)});
  };
  for (const char* wrong : {"SELECT v FROM input", "SELECT sum(vs) FROM input"}) {
    const auto outcome = site.shoal({"check", site.job_file(job(wrong))});
    CHECK(outcome.status == 2);
    CHECK_MENTIONS(outcome.err, R"(stage "c": Binder Error)");
  }
  // Only the last row makes it right.
  CHECK(site.run(job("SELECT count(*) AS n FROM input WHERE k LIKE '0%'")) == "n\n1\n");
}

TEST_CASE("a result with one name twice can be written by several tasks, and read by another query") {
  Site site;
  write_text("numbers.csv", "k,v\n1,2\n");
  const auto twice =
      stage("a", {numbers_input, sql("SELECT count(*) AS n, max(v) AS N FROM input"), "tasks = 2"});
  CHECK(site.run(twice + stage("b", {R"(input = "a")", sql("FROM input")})) == "n,N_1\n1,2\n");
  site.run(twice + R"(output = { dir = "o", format = "parquet" })");
  CHECK(site.run(stage("c", {R"(input = { files = "o", format = "parquet" })",
                             sql("SELECT #1 + #2 AS s FROM input")})) == "s\n3\n");
}

TEST_CASE("rows of NULLs pass through operators and commands to another query") {
  Site site;
  const auto count_after = [&](const char* columns, const std::string& action) {
    return site.run(stage("a", {sql(fmt::format("SELECT {} FROM range(6)", columns))}) +
                    stage("b", {R"(input = "a")", action}) +
                    stage("c", {R"(input = "b")", sql("SELECT count(*) AS n, count(k) AS ks FROM input")}));
  };
  for (const char* columns : {"nullif(range % 2, 1) AS k", "nullif(range % 2, 1) AS k, NULL::DATE AS d"}) {
    CHECK(count_after(columns, R"(operator = "sort")") == "n,ks\n6,3\n");
    CHECK(count_after(columns, shell("cat")) == "n,ks\n6,3\n");
  }
  for (const char* cut : {"cut -d, -f2", "cut -d, -f2,3"})
    CHECK(count_after("1 AS id, nullif(range % 2, 1) AS k, NULL::INT AS j", shell(cut)) == "n,ks\n6,3\n");
}

TEST_CASE("shoal sql refuses an output whose name would misstate its contents") {
  Site site;
  for (const char* name : {"o.xlsx", "o.csv.zip", "o.parquet"}) {
    const auto outcome = site.shoal({"sql", "SELECT 1", "--format", "csv", "--output", name});
    CHECK(outcome.status == 2);
    CHECK_MENTIONS(outcome.err, "would be no");
    CHECK_FALSE(std::filesystem::exists(name));
  }
}

TEST_CASE("shoal sql gives DuckDB's message for a wrong query, even while no worker can plan it") {
  Cluster cluster(0);
  write_numbers();
  for (const bool has_worker : {false, true}) {
    if (has_worker) cluster.add_worker();
    const auto outcome = cluster.shoal({"sql", "SELECT vv FROM t", "--table", "t=numbers.csv"});
    CHECK(outcome.status == 2);
    CHECK(outcome.err.starts_with("error: Binder Error"));
    CHECK_MENTIONS(outcome.err, "LINE 1: SELECT vv FROM t");
  }
}

TEST_CASE("a query is planned again when a type must widen, and prints only its last result") {
  const auto site = either_site();
  std::string text = "x,y\n";
  for (int i = 0; i < 100'000; ++i) text += fmt::format("{},7\n", i);
  write_text("t.csv", text + "0.5,007\n");
  for (const char* tasks : {"1", "5"}) {
    CHECK(site->output_of({"sql", "FROM t WHERE x < 1", "--table", "t=t.csv", "--tasks", tasks}) ==
          "x,y\n0.0,7\n0.5,007\n");
    CHECK(site->output_of({"sql", "SELECT y, count(*) n FROM t GROUP BY y ORDER BY y", "--table", "t=t.csv",
                           "--tasks", tasks}) == "y,n\n007,1\n7,100000\n");
  }
}

TEST_CASE("a result feeds an output, a command and another query at once, with its types") {
  const auto site = either_site();
  write_numbers();
  const auto printed = site->run(
      stage("sums", {numbers_input, "tasks = 3", R"(output = { dir = "sums", format = "parquet" })",
                     sql("SELECT k, sum(v)::DECIMAL(9,1) AS total, [k] AS ks FROM input WHERE k < 2 GROUP BY "
                         "k ORDER BY k")}) +
      stage("shown", {R"(input = { from = "sums", exchange = "gather" })", R"(command = ["cat"])"}) +
      stage("typed", {R"(input = "sums")",
                      sql("SELECT typeof(total) AS t, sum(ks[1]) AS s FROM input GROUP BY ALL")}) +
      stage("again",
            {R"(input = { files = "sums", format = "parquet" })", R"(after = "sums")", shell("tail -1")}));
  CHECK_MENTIONS(printed, "k,total,ks\n0,49500.0,[0]\n1,49600.0,[1]\n");
  CHECK_MENTIONS(printed, "t,s\n\"DECIMAL(9,1)\",1\n");
  CHECK(printed.ends_with("1\n1,49600.0,[1]\n"));
  CHECK(parts_of("sums").size() == 3);
}

TEST_CASE("a query reads what commands and operators give") {
  const auto site = either_site();
  write_text("words.txt", "a 007 a\nb a\n");
  CHECK(site->run(stage("words", {R"(input = { files = "words.txt" })", R"(operator = "words")"}) +
                  stage("counts", {R"(input = "words")", R"(operator = "count")"}) +
                  stage("weights", {"tasks = 2", shell("echo word,weight; echo a,$((SHOAL_TASK + 1)).5")}) +
                  stage("q", {R"(inputs = { c = "counts", w = "weights" })", "tasks = 2",
                              sql("SELECT key, sum(value * weight) AS s FROM c LEFT JOIN w ON key = word "
                                  "GROUP BY key ORDER BY key")})) == "key,s\n007,\na,12.0\nb,\n");
}

TEST_CASE("a key brings equal values to one task, sorted by their type") {
  const auto site = either_site();
  write_numbers();
  const auto printed = site->run(
      stage("q", {numbers_input, "tasks = 2", sql("SELECT v % 12 AS m FROM input")}) +
      stage("runs", {R"(input = { from = "q", exchange = "hash", key = ["m"], sorted = true })", "tasks = 3",
                     shell("tail -n +2 | uniq | tee part.$SHOAL_TASK; sort -nc part.$SHOAL_TASK")}));
  CHECK(std::ranges::count(printed, '\n') == 12);
}

TEST_CASE("a stage reads several queries, and a query feeds an exchange") {
  const auto site = either_site();
  const auto two = stage("a", {sql("SELECT 1 AS k, 2 AS x")}) + stage("b", {sql("SELECT 1.0 AS k, 3 AS y")});
  CHECK(site->run(two + stage("r", {R"(inputs = { a = "a", b = "b" })",
                                    sql("SELECT x * y AS p FROM a JOIN b USING (k)")})) == "p\n6\n");
  CHECK(site->run(stage("q", {sql("SELECT range % 1 AS n FROM range(3)")}) +
                  stage("c", {R"(input = "q")", R"(operator = "count")"})) == "0\t3\n");
  CHECK(site->run(stage("a", {shell("printf 'k,v\\n1,9\\n1,10\\n'")}) + stage("b", {sql("SELECT 1.0 AS k")}) +
                  stage("r", {R"(inputs.a = { from = "a", exchange = "hash", key = "k" })",
                              R"(inputs.b = { from = "b", exchange = "hash", key = "k" })", "tasks = 5",
                              "per_partition = true",
                              sql("SELECT max(v) AS most FROM a JOIN b USING (k) GROUP BY k")})) ==
        "most\n10\n");
}

TEST_CASE("files give their values exactly, or a message that names the cause") {
  Site site;
  std::string many;
  for (int i = 0; i < 60'000; ++i) many += "12345,1\n";
  struct Case {
    std::string file, text, query, answer;
  };
  for (const auto& [file, text, query, answer] : std::vector<Case>{
           {"t.csv", "a\n99999999999999.99\n", "SELECT a::DECIMAL(16,2) FROM t", "\n99999999999999.99\n"},
           {"t.csv", "a\n0.30000000000000004\n", "SELECT typeof(a) FROM t", "\nDOUBLE\n"},
           {"t.csv", "a,b\n", "SELECT sum(a), count(*) FROM t", "\n,0\n"},
           {"t.csv", "z,v\n" + many + "00501,1\n", "SELECT count(*) FROM t WHERE z LIKE '00%'", "\n1\n"},
           {"t.csv", "z,v\n" + many + "none,1\n", "SELECT count(*) FROM t WHERE z = 'none'", "\n1\n"},
           {"t.csv", "z,v\n" + many + "z,v\n1,1\n", "SELECT count(*) FROM t",
            "line 60002: the header stands here again"},
           {"t.csv", "name,\nann,x\nbo,y\ncy,z\n", "FROM t", "state skip = 1"},
           {"t.jsonl", "{\"a\":9007199254740993}\n{\"a\":1.5}\n", "SELECT max(a)::BIGINT FROM t",
            "\n9007199254740993\n"},
           {"t.jsonl", "{\"a\":\"1-2-3\",\"z\":1}\n{\"z\":\"007\"}\n", "FROM t", "\n1-2-3,1\n,007\n"},
           {"t.jsonl", "{\"id\":1}\n{\"ID\":2}\n", "FROM t", "which SQL cannot tell apart"}}) {
    write_text(file, text);
    const auto outcome = site.shoal({"sql", query, "--table", "t=" + file});
    CHECK_MENTIONS(outcome.out + outcome.err, answer);
  }
}

TEST_CASE("a window that runs out of memory is planned again, and then says what it needs") {
  Site site;
  const auto outcome = site.shoal({"sql", "--resource", "memory=256MiB", "--resource", "cpu=1",
                                   "SELECT max(len(l)) FROM (SELECT list(range) OVER (PARTITION BY range < 0 "
                                   "ORDER BY range) AS l FROM range(30000))"});
  CHECK(outcome.status == 1);
  CHECK_MENTIONS(outcome.err, "a window needs memory for its largest partition");
}

TEST_CASE("per_partition runs the query on each share, and parameters stay data") {
  Site site;
  write_text("in/a.csv", "x\n1\n2\n");
  write_text("in/b.csv", "x\n3\n");
  CHECK(site.run("[params]\nnote = \"'); --\"\n" +
                 stage("q", {R"(input = { files = "in", split = "file" })", "per_partition = true",
                             sql("SELECT count(*) AS n, $note AS note FROM input")})) ==
        "n,note\n2,'); --\n1,'); --\n");
}

TEST_CASE("status shows only the rounds that a query has, and check says why") {
  Cluster cluster;
  write_numbers();
  const auto job = stage("q", {numbers_input, "tasks = 2", sql("SELECT k, sum(v) FROM input GROUP BY k")});
  const auto id = cluster.submit(job);
  cluster.output_of({"wait", id});
  Words names;
  const auto status = cluster.report({"status", id});
  for (const auto& each : status["stages"]) names.push_back(each["name"]);
  CHECK(names == Words{"q.plan", "q.round1", "q"});
  CHECK_MENTIONS(cluster.output_of({"check", cluster.job_file(job)}), "merge the tasks' aggregates");
}

TEST_CASE("a query's rounds are computed again when their worker is lost") {
  Cluster cluster(0);
  cluster.add_worker();
  write_numbers();
  const auto id = cluster.submit(
      stage("q", {numbers_input, "tasks = 3",
                  sql("SELECT k, count(DISTINCT v) AS n FROM input GROUP BY k ORDER BY k LIMIT 1")}) +
      stage("held", {R"(input = { from = "q", exchange = "gather" })",
                     shell("touch started.0; " + await_file("go") + "; cat")}));
  await_marks("started", 1);
  cluster.worker("w0").kill_with_descendants();
  write_text("go", "");
  cluster.add_worker();
  CHECK(cluster.output_of({"output", id}) == "k,n\n0,100\n");
}

}  // namespace
}  // namespace shoal::test
