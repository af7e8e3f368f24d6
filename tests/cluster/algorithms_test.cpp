#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "cluster/cluster.hpp"

namespace shoal::test {
namespace {

using namespace std::string_literals;

/// Ranks take a quarter of a core, so that any site holds them.
std::string algorithm(std::string_view name, std::string_view input, std::string_view options = {},
                      int ranks = 3, Words keys = {}) {
  keys.insert(keys.end(), {fmt::format("operator = '{}'", name), fmt::format("options = {{ {} }}", options),
                           fmt::format("tasks = {}", ranks), "resources = { cpu = 0.25 }"});
  keys.push_back(input.starts_with("inputs") ? std::string(input) : fmt::format("input = {}", input));
  return stage(name, keys);
}

/// Writes the file, and returns the input that reads it.
std::string saved_as(const std::string& path, std::string_view bytes, std::string_view keys = {}) {
  write_text(path, bytes);
  return fmt::format("{{ files = '{}'{}{} }}", path, keys.empty() ? "" : ", ", keys);
}

template <class Number>
std::string_view as_stored(const std::vector<Number>& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(Number)};
}

std::vector<double> values_in(std::string_view output) {
  std::vector<double> values;
  for (const auto& line : lines_of(output)) values.push_back(std::stod(line.substr(line.find('\t'))));
  return values;
}

std::string tangled_edges(int vertices) {
  std::string edges;
  for (int i = 0; i < vertices; ++i)
    edges += fmt::format("{0} {1}\n{0} {2}\n", i, (i + 1) % vertices, i % 7 * i % 7);
  return edges;
}

TEST_CASE("each graph operator gives the answer that was worked out on paper, built in and from the SDK") {
  const auto site = either_site();
  // A triangle with a tail, and a vertex alone.
  const auto inputs = fmt::format("inputs = {{ edges = {}, vertices = {} }}",
                                  saved_as("graph.e", "1 2 0.5\n2 3 0.25\n1 3 2\n3 4 1\n"),
                                  saved_as("graph.v", "1\n2\n3\n4\n9\n"));
  const auto check = [&](const std::string& name, std::string_view options, const Words& values) {
    const auto expected = fmt::format("1\t{}\n2\t{}\n3\t{}\n4\t{}\n9\t{}\n", values[0], values[1], values[2],
                                      values[3], values[4]);
    CHECK(site->run(algorithm(name, inputs, options)) == expected);
    CHECK(site->run(algorithm("my_" + name, inputs, options, 2, {"program = '" SHOAL_ALGORITHMS "'"})) ==
          expected);
  };
  check("bfs", "source = 2", {"9223372036854775807", "0", "1", "2", "9223372036854775807"});
  check("sssp", "source = 4, directed = false", {"1.75", "1.25", "1", "0", "Infinity"});
  check("wcc", "", {"1", "1", "1", "1", "9"});
  check("cdlp", "iterations = 1", {"2", "1", "1", "3", "9"});
  check("lcc", "", {"0.5", "0.5", "0.16666666666666666", "0", "0"});

  const auto ranks = values_in(site->run(algorithm("pagerank", inputs, "iterations = 1, damping = 0.5")));
  REQUIRE(ranks.size() == 5);
  for (std::size_t i = 0; const double expected : {0.14, 0.19, 0.29, 0.24, 0.14})
    CHECK(ranks[i++] == doctest::Approx(expected));
}

TEST_CASE("the example of the algorithms runs as its job file says") {
  Site site;
  const auto ranks = values_in(site.output_of({"run", SHOAL_SOURCE_DIR "/examples/algorithms/job.toml",
                                               "--set", "program=" SHOAL_ALGORITHMS, "--set",
                                               "input=" SHOAL_SOURCE_DIR "/examples/algorithms/links.csv"}));
  REQUIRE(ranks.size() == 4);
  CHECK(ranks[1] == doctest::Approx(0.15 / 4 + 0.85 * ranks[0] / 2));
  CHECK(ranks[3] == doctest::Approx(0.15 / 4));
}

TEST_CASE("edges give the same distances however they are saved") {
  Site site;
  const std::string expected = "1\t0\n2\t0.5\n30\t2.5\n";
  const auto distances = [&](std::string_view input, const std::string& before = "") {
    return site.run(before + algorithm("sssp", input, "source = 1", 2));
  };
  for (const auto& [path, text] : std::initializer_list<std::pair<std::string, std::string>>{
           {"plain.txt", "1 2 0.5\n2 30 2"},
           {"windows.txt", "\xef\xbb\xbf# from to\r\n  1\t2   .5 \r\n\r\n% more\r\n+2, 30, 2e0\r\n"},
           {"first.csv", "a,b,c\n1,2,0.5\n2,30,2\n"},
           {"named.csv", "Weight;note;Target;Source\r\n0.5;\"a;b\";2;1\r\n;;;\r\n2;;\"30\";2\r\n"},
           {"spaced.csv", "to, from, km\n2, 1, 0.5\n30, 2, 2\n"},
           {"frame.csv", ",src,dst,km\n0,1.0,2.0,0.5\n1,2.0,30.0,2\n"},
           {"snap.tsv", "# Directed\n# From\tTo\n1\t2\t0.5\n2\t30\t2\n"},
       }) {
    CAPTURE(path);
    CHECK(distances(saved_as(path, text)) == expected);
  }
  CHECK(distances(saved_as("rows.bin", as_stored<float>({1, 2, 0.5, 2, 30, 2}),
                           "view = { etype = 'float32', shape = [2, 3] }")) == expected);

  const std::string query = "sql = 'FROM (VALUES (0.5, 1, 2), (2, 2, 30)) t(weight, source, target)'";
  CHECK(distances("'edges'", stage("edges", {query})) == expected);
  site.run(stage("edges", {query, "output = { file = 'edges.parquet' }"}));
  CHECK(distances("{ files = 'edges.parquet' }") == expected);
  CHECK(distances("'edges'", stage("edges", {shell("cat plain.txt")})) == expected);
}

TEST_CASE("a query's whole numbers of every length reach a graph unchanged") {
  Site site;
  const std::string ids =
      "SELECT (sign * 10 ** power)::BIGINT + step AS id FROM range(19) a(power), "
      "range(-1, 2) b(step), (VALUES (1), (-1)) c(sign) UNION SELECT 7919 * range FROM range(13000)";
  const auto output =
      site.run(stage("loops", {"sql = 'SELECT id AS source, id AS target FROM (" + ids + ")'"}) +
               algorithm("wcc", "'loops'"));
  CHECK("line\n" + output ==
        site.output_of({"sql", "SELECT id || chr(9) || id AS line FROM (" + ids + ") ORDER BY id"}));
}

TEST_CASE("a query's columns give the same answers and errors as their text") {
  Site site;
  // Rows that go through a shuffle are text.
  const auto check = [&](std::string_view name, std::string_view columns, const std::string& part) {
    CAPTURE(columns);
    const auto run = [&](std::string_view exchange) {
      const auto input = fmt::format("{{ from = 'q', exchange = '{}' }}", exchange);
      return site.try_run(
          stage("q", {fmt::format("sql = \"SELECT {} FROM range(300) t(i)\"", columns)}) +
          algorithm(name,
                    name == "wcc" ? fmt::format("inputs = {{ edges = {0}, vertices = {0} }}", input) : input,
                    name == "sssp" ? "source = 0" : "", 1));
    };
    const auto direct = run("forward");
    const auto as_text = run("rebalance");
    CHECK(direct.status == as_text.status);
    CHECK(direct.out == as_text.out);
    for (const auto& ran : {direct, as_text}) CHECK_MENTIONS(ran.status == 0 ? ran.out : ran.err, part);
  };
  check("wcc", "(i + 9007199254740993)::UBIGINT src, -i::FLOAT dst, 1000 + i id", "\n9007199254740993\t0\n");
  check("wcc", "i a, nullif(i, 250) b", R"(at "250,": "" is not a vertex)");
  check("wcc", "i a, if(i = 250, 0.5, i)::DOUBLE b", R"(at "250,0.5": "0.5" is not a vertex)");
  check("wcc", "i a, (9223372036854775558::UBIGINT + i::UBIGINT) b",
        R"("9223372036854775808" is not a vertex)");
  check("wcc", "i a, true b", R"("true" is not a vertex)");
  check("sssp", "'x' note, i + 1 dst, i::VARCHAR src, 0.1::FLOAT weight", "\n1\t0.1\n");
  check("sssp", "NULL note, i + 1 dst, i src, 0.1::FLOAT weight", "\n1\t0.1\n");
  check("sssp", "i a, i b, 249 - i c", R"(at "250,250,-1": the weight -1 is negative)");
  check("sssp", "i a, i b, 'inf'::DOUBLE c", R"(the weight "inf" is not a number)");
  const auto* fit = "logistic_regression";
  check(fit, "i / 7 x, i % 3 = 0 AS label, i % 5 y, i > 9 z", "bias\t");
  check(fit, "i % 2 AS label, nullif(i, 250) x", R"(at "0,": "" in column "x" is not a number)");
  check(fit, "i % 2 AS label, if(i = 250, 'nan'::DOUBLE, i) x", R"("nan" in column "x" is not a number)");
  check(fit, "(i // 125 / 10)::FLOAT AS label, i x",
        "the label is 0.2, but there are already two, 0 and 0.1");
}

TEST_CASE("each edge of a Parquet file reaches one rank, and a file that is none is refused at once") {
  const auto site = either_site();
  std::string lines;
  for (int i = 0; i < 70'000; ++i) lines += fmt::format("{} {}\n", i % 997, i % 1009 * (i % 13));
  site->run(stage("edges", {"sql = 'SELECT i % 997 a, i % 1009 * (i % 13) b FROM range(70000) t(i)'",
                            "output = { file = 'edges.parquet' }"}));
  const auto ranks = values_in(site->run(algorithm("pagerank", "{ files = 'edges.parquet' }")));
  const auto expected = values_in(site->run(algorithm("pagerank", saved_as("edges.txt", lines))));
  CHECK(std::ranges::equal(ranks, expected, [](double a, double b) { return std::abs(a / b - 1) < 1e-7; }));

  const auto refused =
      site->try_run(algorithm("wcc", saved_as("cut.parquet", read_text("edges.parquet").substr(0, 999))));
  CHECK(refused.status == 2);
  CHECK_MENTIONS(refused.err, "cut.parquet");
}

TEST_CASE("a query's row is no comment, whatever text it starts with") {
  Site site;
  for (const std::string_view type : {"INTEGER", "VARCHAR"}) {
    CHECK(site.run(stage("q", {fmt::format(R"(sql = "SELECT '#tag' note, 1::{} src, 2 dst")", type)}) +
                   algorithm("wcc", "'q'")) == "1\t1\n2\t1\n");
  }
}

TEST_CASE("a query reads an algorithm's answer as two columns") {
  Site site;
  CHECK(site.run(algorithm("wcc", saved_as("edges.txt", "1 2\n3 4\n4 5\n")) +
                 stage("sizes", {"input = 'wcc'",
                                 "sql = 'SELECT value, count(*) n FROM input GROUP BY 1 ORDER BY 1'"})) ==
        "value,n\n1,2\n3,3\n");
}

TEST_CASE("a malformed edge or row is named by its file and line") {
  Site site;
  const auto check = [&](std::string_view name, const std::string& path, const std::string& text, int line,
                         const std::string& problem) {
    const auto failed =
        site.try_run(algorithm(name, saved_as(path, text), name == "sssp" ? "source = 1" : ""));
    CHECK(failed.status == 1);
    CHECK_MENTIONS(failed.err, path);
    CHECK_MENTIONS(failed.err, fmt::format("in line {}, {}", line, problem));
  };
  check("wcc", "late.txt", tangled_edges(50'000) + "\n7 x\n1 2\n", 100'002, "\"x\" is not a vertex");
  check("wcc", "short.txt", "1 2\n3\n", 2, "\"3\" is not an edge");
  check("wcc", "huge.txt", "1 9223372036854775808\n", 1, "\"9223372036854775808\" is not a vertex");
  check("wcc", "m.mtx", "%%MatrixMarket matrix\n4 4 1\n1 2 1\n", 1, "this is a Matrix Market file");
  check("wcc", "header.txt", "from to\n1 2\n", 1, "\"from\" is not a vertex");
  check("wcc", "gap.csv", "a,b\n1,2\n3,\n", 3, "\"\" is not a vertex");
  check("sssp", "below.txt", "1 2 1\n2 3 -1\n", 2, "the weight -1 is negative");
  check("wcc", "mac.txt", "# edges\r1 2\r3 4\r", 1, "lines end in CR alone");
  const auto* fit = "logistic_regression";
  check(fit, "pair.svm", "1 1:2\n-1 2=3\n", 2, "\"2=3\" is not `feature:value`");
  check(fit, "twice.svm", "1 4:2 2:1 4:3\n", 1, "feature 4 is given twice");
  check(fit, "word.csv", "label,x\n1,2\n0,n/a\n", 3, R"("n/a" in column "x" is not a number)");
  for (const auto* table : {"id,source,target\n7,1,2\n", "target,origin\n1,2\n", "weight,a,b\n1,1,2\n"}) {
    CHECK_MENTIONS(site.try_run(algorithm("sssp", saved_as("vague.csv", table), "source = 1")).err,
                   "cannot tell the edges' columns");
  }
  CHECK_MENTIONS(site.try_run(algorithm("wcc", saved_as("bare.csv", "1,2\n2,3\n"))).err, "header = false");
  CHECK_MENTIONS(site.try_run(algorithm(fit, saved_as("three.svm", "1 1:1\n2 1:1\n3 1:1\n"))).err, "label");
  CHECK_MENTIONS(site.try_run(algorithm(fit,
                                        saved_as("nan.bin", as_stored<float>({1, 2, 3, 0, 4, NAN, 1, 5, 6}),
                                                 "view = { etype = 'float32' }"),
                                        "columns = 3", 1))
                     .err,
                 "feature 2 is nan");
}

TEST_CASE("a wrong option of an algorithm is refused before the job runs") {
  Site site;
  const auto input = saved_as("edges.txt", "1 2\n");
  for (const auto& [name, options, problem] : std::initializer_list<std::array<const char*, 3>>{
           {"bfs", "", "\"source\" is missing"},
           {"sssp", "source = 'home'", "not \"home\""},
           {"pagerank", "damping = 1", "below 1 without"},
           {"cdlp", "checkpoint_every = 'often'", "not \"often\""},
           {"logistic_regression", "c = 0", "above 0"}}) {
    const auto refused = site.try_run(algorithm(name, input, options));
    CHECK(refused.status == 2);
    CHECK_MENTIONS(refused.err, problem);
  }
}

/// Rows of a label and three features in different units, which `float` holds exactly.
struct LabelledRows {
  LabelledRows() {
    std::mt19937_64 random(3);
    const auto any = [&] { return static_cast<float>(random() % 65) - 32; };
    while (numbers.size() < 4 * 301) {
      const float small = any() / 64, large = any() * 16, rare = random() % 4 == 0 ? any() : 0;
      const bool label = 40 * small + large / 30 + any() > 9;
      numbers.insert(numbers.end(), {label ? 1.F : 0.F, small, large, rare});
      sparse += fmt::format("{} 1:{} 2:{}{}\n", label ? "+1" : "-1", small, large,
                            rare != 0 ? fmt::format(" 3:{}", rare) : "");
      table += fmt::format("{},{},{},{}\n", small, label, large, rare);
    }
  }

  /// The most that a Newton step along one weight would move it, with c = 2 and the bias last.
  [[nodiscard]] double distance_from_minimum(const std::vector<double>& weights) const {
    REQUIRE(weights.size() == 4);
    std::vector<double> slopes = weights;
    std::vector<double> curvatures(4, 1);
    for (std::size_t row = 0; row < numbers.size(); row += 4) {
      const std::array<double, 4> x{numbers[row + 1], numbers[row + 2], numbers[row + 3], 1};
      const double chance = 1 / (1 + std::exp(-std::inner_product(x.begin(), x.end(), weights.begin(), 0.0)));
      for (std::size_t i = 0; i < 4; ++i) {
        slopes[i] += 2 * (chance - numbers[row]) * x[i];
        curvatures[i] += 2 * chance * (1 - chance) * x[i] * x[i];
      }
    }
    double most = 0;
    for (std::size_t i = 0; i < 4; ++i) most = std::max(most, std::abs(slopes[i] / curvatures[i]));
    return most;
  }

  std::vector<float> numbers;
  std::string sparse;
  std::string table = "small,label,large,rare\n";
};

TEST_CASE("logistic regression finds the minimum from lines, tables and views") {
  const auto site = either_site();
  const LabelledRows rows;
  const auto fit = [&](std::string_view input, const std::string& before = "") {
    const auto output = site->run(before + algorithm("logistic_regression", input, "c = 2"));
    CHECK(rows.distance_from_minimum(values_in(output)) < 1e-5);
    std::string names;
    for (const auto& line : lines_of(output)) names += line.substr(0, line.find('\t')) + ' ';
    return names;
  };
  CHECK(fit(saved_as("rows.svm", rows.sparse)) == "1 2 3 bias ");
  CHECK(fit(saved_as("rows.csv", rows.table)) == "small large rare bias ");
  std::string untidy = "small, Label, large, rare,\r\n";
  for (const auto& line : lines_of(rows.table.substr(rows.table.find('\n') + 1))) untidy += line + ",\r\n";
  CHECK(fit(saved_as("untidy.csv", untidy)) == "small large rare bias ");
  CHECK(fit("'rows'", stage("rows", {"input = { files = 'rows.csv' }", "sql = 'FROM input'"})) ==
        "small large rare bias ");
  CHECK(fit(saved_as("rows.bin", as_stored(rows.numbers),
                     "view = { etype = 'float32', shape = [301, 4] }")) == "1 2 3 bias ");
}

TEST_CASE("logistic regression gives the same bits from a checkpoint, from the SDK, and with idle ranks") {
  Site site;
  const auto input = saved_as("rows.svm", LabelledRows().sparse);
  const auto plain = site.run(algorithm("logistic_regression", input));
  const auto saving =
      algorithm("logistic_regression", input, "checkpoint_every = 4, checkpoint_dir = 'saved'");
  CHECK(site.run(saving) == plain);
  const auto resumed = site.try_run(saving);
  CHECK(resumed.out == plain);
  CHECK_MENTIONS(resumed.err, "resumes from its checkpoint");
  CHECK(site.run(algorithm("my_logistic_regression", input, "", 3, {"program = '" SHOAL_ALGORITHMS "'"})) ==
        plain);
  for (const auto& tiny : {saved_as("one.svm", "1 5:2\n"), saved_as("one.csv", "label,x\n1,2\n")})
    CHECK(site.run(algorithm("logistic_regression", tiny)) ==
          site.run(algorithm("logistic_regression", tiny, "", 1)));
}

TEST_CASE("supersteps with a killed rank go on from their last checkpoint to the same answer") {
  const auto site = either_site();
  const auto job = algorithm("walk", saved_as("edges.txt", tangled_edges(60)), "checkpoint_every = 4", 6,
                             {"program = '" SHOAL_WALKER "'", "retries = 1"});
  const auto undisturbed = site->run(job);
  CHECK(lines_of(undisturbed).size() == 60);
  write_text("trouble", "");
  write_text("steps", "");
  CHECK(site->run(job) == undisturbed);
  CHECK(read_text("steps") == "0 1 2 3 4 5 6 7 8 9 10 11 8 9 10 11 12 13 14 ");
  CHECK(entries_of(".") == Words{"edges.txt", "steps"});
}

TEST_CASE("PageRank that loses a worker goes on from its checkpoint to the same bits") {
  Cluster cluster;
  // With no damping, ranks go round a ring for ever, so each iteration shows in the answer.
  std::string ring = "1009 0\n";
  for (int i = 0; i < 1009; ++i) ring += fmt::format("{} {}\n", i, (i + 1) % 1009);
  const auto input = saved_as("ring.txt", ring);
  const auto options = "damping = 1, iterations = 3000"s;
  const auto undisturbed = cluster.run(algorithm("pagerank", input, options, 2));

  // Its reader waits, so the answer is still needed even if the worker dies after the last step.
  const auto id = cluster.submit(
      stage("pagerank", {"operator = 'pagerank'", "input = " + input, "tasks = 2",
                         "options = { " + options + ", checkpoint_every = 200, checkpoint_dir = 'saved' }"}) +
      stage("gate", {shell(await_file("open")), "after = ['pagerank']"}) +
      stage("reader",
            {shell("cat"), "input = { from = 'pagerank', exchange = 'gather' }", "after = ['gate']"}));
  until("a checkpoint is saved", [] {
    return std::filesystem::exists("saved") && !entries_of("saved").empty() &&
           std::filesystem::exists("saved/" + entries_of("saved").front() + "/latest");
  });
  cluster.worker("w0").kill_with_descendants();
  until("the worker is lost", [&] { return cluster.node_state("w0") == "lost"; });
  cluster.add_worker();
  write_text("open", "");
  CHECK(cluster.output_of({"output", id}) == undisturbed);
  until("the log tells of the checkpoint",
        [&] { return contains(cluster.output_of({"logs", id}), "pagerank resumes from its checkpoint"); });
}

}  // namespace
}  // namespace shoal::test
