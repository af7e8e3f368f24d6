#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>

#include "generator.hpp"
#include "support/errors.hpp"
#include "support/texts.hpp"

namespace shoal::sql {
namespace {

using test::contains;

struct Tables : Rig {
  Tables() { add_random_tables(*this); }

  /// The plan must mention `words`. Rows are compared in their order if the query ends with an ORDER BY.
  std::string check(const std::string& sql, std::string_view words = {}) {
    INFO(sql);
    Outcome outcome;
    Lines expected;
    const auto error = test::error_of([&] {
      expected = reference(sql);
      outcome = run(sql, 3);
    });
    INFO(outcome.explanation);
    CHECK(error == "no error");
    const auto order = sql.rfind("ORDER BY");
    if (order == std::string::npos ||
        std::count(&sql[order], &sql[sql.size()], '(') != std::count(&sql[order], &sql[sql.size()], ')')) {
      outcome.rows = sorted(outcome.rows);
      expected = sorted(expected);
    }
    CHECK(first_difference(outcome.rows, expected) == "");
    CHECK(contains(outcome.explanation, words));
    return outcome.explanation;
  }

  /// As `check`, and no part of it may fall back.
  void check_divided(const std::string& sql, std::string_view words = "each of 3 tasks") {
    const auto explanation = check(sql, words);
    INFO(sql, "\n", explanation);
    CHECK_FALSE(contains(explanation, "as one DuckDB"));
    CHECK_FALSE(contains(explanation, "a part of the query"));
  }
};

TEST_CASE("the usual functions are what DuckDB's catalog says") {
  tables::Database database({.memory_bytes = 256 * mib});
  tables::Connection connection(database);
  const FunctionCatalog catalog(connection);
  const auto check = [&](const std::string& name, bool is_aggregate) {
    INFO(name);
    CHECK(catalog.aggregates.contains(name) == is_aggregate);
    CHECK_FALSE(catalog.unstable.contains(name));
    CHECK_FALSE(catalog.macros.contains(name));
  };
  for (const char* name : usual_aggregates) check(name, true);
  for (const char* name : usual_scalars) check(name, false);
}

TEST_CASE("a query that is nested too deeply is refused with a remedy") {
  using test::numbered;
  const Rig rig;
  for (const auto& sql : {"SELECT " + numbered(5000, "(") + "1" + numbered(5000, ")"),
                          numbered(1500, "FROM (") + "SELECT 1" + numbered(1500, ")")}) {
    CHECK(
        contains(test::error_of([&] { rig.explain(sql, 2); }), "1000 exceeded; nest the query less deeply"));
  }
}

}  // namespace

TEST_CASE_FIXTURE(Tables, "a filter is one part, and keeps the table's order") {
  const std::string sql = "SELECT k, s FROM ordered WHERE v > 11";
  const Outcome outcome = run(sql, 7);
  CHECK(outcome.explanation ==
        "part 1, in each of 7 tasks:\n  read a share of \"ordered\"\n  give the result\n");
  CHECK(first_difference(outcome.rows, reference(sql)) == "");
}

TEST_CASE_FIXTURE(Tables,
                  "a join is broadcast, hashed or read by ranges, as its tables' sizes and order suggest") {
  check_divided("FROM small JOIN big USING (k)", R"(the task's part of "big" with all of the rest)");
  check_divided("FROM big FULL JOIN large USING (k)", "task of its hash");
  check_divided("FROM small LEFT JOIN big USING (k)", "task of its hash");
  check_divided(
      "SELECT max(a.s || b.s), sum(a.v + b.v), count(*) FROM ordered a FULL JOIN sparse b USING (k)",
      R"(a range of "ordered" by "k")");
  check_divided("FROM big WHERE k IN (SELECT j FROM large)", "divided alike");
  check_divided("FROM big a WHERE NOT EXISTS (FROM large b WHERE a.k = b.k)", "divided alike");
  check_divided("SELECT count(*) FROM big a JOIN large b ON a.k < b.k", "all of");
}

TEST_CASE_FIXTURE(Tables, "large tables with different keys are joined in turns") {
  for (const char* sql : {"SELECT count(*), sum(a.v + c.v) FROM big a JOIN large b ON a.k = b.k JOIN big c "
                          "ON b.j = c.k AND c.v > a.v WHERE c.v < 12",
                          "SELECT a.s AS name, count(*) AS n, max(c.v) FROM big a, small d, large b, big c "
                          "WHERE a.k = b.j AND b.k = c.k AND d.k = c.j AND a.v < 12 GROUP BY name HAVING n > "
                          "1 ORDER BY 2, 1"}) {
    const auto explanation = check(sql, "divided alike");
    INFO(explanation);
    CHECK_FALSE(contains(explanation, R"(all of "big")"));
    CHECK_FALSE(contains(explanation, R"(all of "large")"));
    CHECK_FALSE(contains(explanation, "a part of the query"));
  }
}

TEST_CASE_FIXTURE(Tables, "each kind of clause is divided as the manual says") {
  check_divided("SELECT s, count(*), sum(v), min(k) FROM big GROUP BY s", "merge the tasks' aggregates");
  check_divided("SELECT k, sum(a.v) FROM big a JOIN large b USING (k) GROUP BY ALL");
  check_divided("SELECT a.k, median(b.v) FROM big a JOIN large b ON a.k = b.k GROUP BY 1",
                "whole in each task");
  check_divided("SELECT s, median(v) FROM big GROUP BY s", "cannot be computed in parts");
  check_divided("SELECT count(DISTINCT k), sum(v) FROM big", "task of its hash");
  check_divided("SELECT k, row_number() OVER (PARTITION BY k ORDER BY v), v FROM big",
                "windows of each partition");
  check_divided("SELECT k, rank() OVER (ORDER BY v) FROM big", "since they share no PARTITION BY key");
  check_divided("SELECT v FROM big ORDER BY v DESC LIMIT 5 OFFSET 2", "keep the task's first rows");
  check_divided("SELECT k FROM big EXCEPT ALL SELECT j FROM large", "apply EXCEPT ALL");
}

TEST_CASE_FIXTURE(Tables, "windows in steps give one DuckDB's answer, with large partitions taken apart") {
  known_lessons = window_lesson;
  memory_bytes = 2 * kib;
  // One key in three is NULL, and `i` fixes every order.
  add_parquet(
      "skewed",
      "SELECT i, CASE i % 3 WHEN 0 THEN NULL WHEN 1 THEN 7 ELSE i END AS k, ['a', NULL][i % 2 + 1] AS s, "
      "nullif(i * 7 % 11, 3) AS v FROM range(900) AS r(i)");
  for (const char* list : {
           "row_number() OVER w, ntile(4) OVER w, cume_dist() OVER (PARTITION BY k ORDER BY v)",
           "lag(v, 2, -1) OVER w, lead(v IGNORE NULLS) OVER w, nth_value(v, 3) OVER w",
           "median(v) OVER (w ROWS 2 PRECEDING), sum(v) OVER (w RANGE BETWEEN 9 PRECEDING AND 6 FOLLOWING)",
           "count(DISTINCT v) OVER (PARTITION BY s, k, s), max(v) FILTER (i < 99) OVER (PARTITION BY [k])",
           "sum(v) OVER (PARTITION BY k ORDER BY v GROUPS 1 PRECEDING EXCLUDE TIES) - count(*) OVER () AS x",
       }) {
    const auto sql = fmt::format("SELECT i, {} FROM skewed WINDOW w AS (PARTITION BY k ORDER BY i)", list);
    check_divided(sql, "each large one on its own");
    CHECK(first_difference(sorted(run(sql, 1).rows), sorted(reference(sql))) == "");
  }
  check_divided("SELECT k, rank() OVER (PARTITION BY k ORDER BY v) AS r FROM skewed QUALIFY r < 40",
                "on its own");
  check_divided(
      "SELECT sum(sum(v)) OVER (PARTITION BY k) FROM (FROM skewed ORDER BY i LIMIT 800) GROUP BY k, i",
      "on its own");
}

TEST_CASE_FIXTURE(Tables, "an outer join keeps its NULL keys in a plan of several parts for one task") {
  known_lessons = window_lesson;
  memory_bytes = kib;
  const std::string sql = "SELECT a.v, b.v FROM big a LEFT JOIN large b ON a.k = b.j WHERE a.k IS NULL";
  const Outcome outcome = run(sql, 1);
  CHECK(contains(outcome.explanation, "divided alike"));
  CHECK_FALSE(outcome.rows.empty());
  CHECK(first_difference(sorted(outcome.rows), sorted(reference(sql))) == "");
}

TEST_CASE_FIXTURE(Tables, "averages and variances of every type are computed in two phases") {
  const auto check_call = [&](const std::string& call) {
    check_divided(fmt::format("SELECT {} FROM big", call), "merge the tasks' aggregates");
  };
  for (const char* type :
       {"TINYINT", "UTINYINT", "SMALLINT", "USMALLINT", "INTEGER", "UINTEGER", "BIGINT", "UBIGINT", "HUGEINT",
        "UHUGEINT", "BIGNUM", "FLOAT", "DOUBLE", "DECIMAL(4,1)", "DECIMAL(30,5)"})
    check_call(fmt::format("round(avg((k % 99)::{0}), 6), round(var_pop((k % 99)::{0}), 6)", type));
  for (const char* type :
       {"DATE", "TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS", "TIMESTAMPTZ", "TIME"})
    check_call(fmt::format("avg((TIMESTAMP '2024-01-01' + to_hours(k))::{})", type));
  check_call("mean(to_hours(k)), round(stddev(v), 6), round(variance(j), 6)");
}

TEST_CASE_FIXTURE(Tables, "what cannot be proven runs in one task, and the plan says why") {
  check("FROM big NATURAL JOIN large", "in one task, since it has a natural");
  check("FROM tiny a, LATERAL (SELECT max(v) + a.k FROM big)",
        "since a table in its FROM depends on another");
  check("SELECT k FROM big UNION BY NAME SELECT s FROM small", "since it unites by name");
  check("SELECT count(DISTINCT s COLLATE nocase) FROM big", "as one DuckDB, since it has a collation");
  check("SELECT count(*) FROM big USING SAMPLE 5 ROWS", "as one DuckDB, since it takes a sample");
  check("SELECT count(*) FROM big WHERE random() < 2", R"(as one DuckDB, since "random" could give)");
  check("SELECT count(DISTINCT now()) FROM big", R"(as one DuckDB, since "now" could give)");
  check("WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n + 1 FROM r WHERE n < 9) FROM r JOIN big ON n = k",
        "as one DuckDB, since it is recursive");
  std::string deep = "FROM big";
  for (int level = 0; level < 13; ++level) deep = fmt::format("SELECT DISTINCT k + 1 AS k FROM ({})", deep);
  check(deep, "as one DuckDB, since it would take more than 12 rounds");
  std::string wide = "SELECT k FROM tiny";
  for (int part = 0; part < 1000; ++part) wide += fmt::format(" UNION ALL SELECT {}", part);
  check(wide, "as one DuckDB, since it holds over 1000 queries");
}

TEST_CASE_FIXTURE(Tables, "a part that falls back still reads the results of distributed parts") {
  check("FROM (SELECT k, sum(v) AS total FROM big GROUP BY k) NATURAL JOIN small",
        "merge the tasks' aggregates");
}

TEST_CASE_FIXTURE(Tables, "a name that is both an alias and a column means what it does to one DuckDB") {
  for (const char* sql : {
           "SELECT s, sum(v) AS v FROM big GROUP BY s HAVING v > 30",
           "SELECT max(v) AS k FROM big GROUP BY k HAVING k > 9",
           "SELECT j AS k, k AS j FROM big GROUP BY j, k HAVING k > 99",
           "SELECT k % 3 AS k, count(*) FROM big GROUP BY k",
           "SELECT -k AS k FROM big WHERE k > 9 ORDER BY k",
           "SELECT -k AS k FROM big ORDER BY k + 0",
           "SELECT -k AS k FROM big GROUP BY k ORDER BY k + 0",
           "SELECT k + 1 AS w, w * 2 FROM big WHERE w > 9 ORDER BY w + 1",
           "SELECT k AS j, j + 1 FROM big",
           "SELECT k + 1 AS w, sum(v) AS total, total + w FROM big GROUP BY w HAVING total > w",
           "SELECT k, rank() OVER (PARTITION BY s ORDER BY k) AS v FROM big QUALIFY v < 3",
           "SELECT k, rank() OVER (PARTITION BY s ORDER BY k) AS r FROM big QUALIFY r < 3",
           "SELECT k AS j, count(*) OVER (PARTITION BY j) FROM big",
           "SELECT s, -sum(v) AS k, rank() OVER (ORDER BY k) AS j FROM big GROUP BY s, k, j QUALIFY j < 30 "
           "AND k < 99",
           "SELECT k % 5 AS k, count(*) OVER (PARTITION BY k) FROM big GROUP BY big.k",
           "SELECT a.k AS j, count(*) FROM big a JOIN large b USING (j) GROUP BY j, a.k",
           "SELECT k, count(*) FROM big FULL JOIN large USING (k) GROUP BY k",
           "SELECT k, count(*) FROM big RIGHT JOIN large USING (k) WHERE k > 5 GROUP BY k",
           "SELECT k, count(*) FROM big FULL JOIN large USING (k) FULL JOIN medium USING (k) GROUP BY k",
           "SELECT DISTINCT ON (k) j AS k FROM big ORDER BY k",
           "SELECT s, sum(list_sum(list_transform([j], lambda k: k + 1))), median(k) FROM big GROUP BY s",
           "SELECT a, count(*) OVER (PARTITION BY s) FROM big a",
           "SELECT k AS w FROM big WHERE EXISTS (FROM large WHERE large.j = w)",
           "SELECT k FROM big a WHERE EXISTS (SELECT v AS j FROM (SELECT k, v FROM large) WHERE k = j)",
           "SELECT k FROM big a WHERE EXISTS (FROM large a WHERE a.k = j)",
       })
    check(sql);
}

TEST_CASE_FIXTURE(Tables, "groups, lists and limits at their edges give one DuckDB's answer") {
  for (const char* sql : {
           "SELECT s, count(*), sum(v) FROM vacant GROUP BY ROLLUP (s)",
           "SELECT count(*), avg(v), count(DISTINCT k) FROM vacant",
           "SELECT k, s, count(*) FROM small GROUP BY k, ROLLUP (k, s)",
           "SELECT k, count(*) FROM small a GROUP BY ROLLUP (a.k, k)",
           "SELECT k, count(*) FROM small GROUP BY GROUPING SETS ((k), (k), ())",
           "SELECT k AS w, k, count(*) FROM small GROUP BY CUBE (w, k)",
           "SELECT k, sum(k), grouping(k) FROM small GROUP BY ROLLUP (k)",
           "SELECT 5 AS c, count(*) + 5 FROM small GROUP BY ROLLUP (c)",
           "SELECT k + 1, k, count(*) FROM small GROUP BY CUBE (k + 1, k)",
           "SELECT 1 FROM big GROUP BY ()",
           "SELECT 1 FROM big HAVING true",
           "SELECT 'x', count(*) FROM vacant GROUP BY ALL",
           "SELECT 'x', count(*) FROM vacant GROUP BY 1",
           "SELECT k, j + count(*) FROM (SELECT k, k AS j FROM big) GROUP BY k, j",
           "SELECT s FROM big GROUP BY ALL ORDER BY count(*), s",
           "SELECT max(COLUMNS('k|j')), s FROM big GROUP BY s",
           "SELECT unnest([k, j]) AS u, count(*) FROM big GROUP BY k, j ORDER BY u, 2",
           "SELECT unnest({'a': k, 'b': s}) FROM big ORDER BY j, 1, 2",
           "SELECT unnest([k, j]), count(*) OVER (PARTITION BY s) FROM big",
           "SELECT * REPLACE (-v AS v) FROM big ORDER BY ALL DESC",
           "SELECT s, arg_max(k, (v, k)), min(k, 2), list(v ORDER BY v DESC) FROM big GROUP BY s",
           "SELECT s, (SELECT max(a.k)) FROM big a GROUP BY s",
           "SELECT s, (SELECT count(*) FROM small b WHERE b.s = a.s) FROM big a GROUP BY s",
           "FROM big WHERE (k, j) IN (SELECT k, j FROM large)",
           "FROM big a WHERE v = (SELECT v FROM large b WHERE a.k = b.k ORDER BY v LIMIT 1)",
           "FROM big a WHERE EXISTS (SELECT count(*) FROM large b WHERE a.k = b.k)",
           "SELECT k FROM big ORDER BY k LIMIT 2147483647 OFFSET 1",
           "SELECT k FROM big ORDER BY k LIMIT 9223372036854775807 OFFSET 1",
           "SELECT k FROM big ORDER BY k LIMIT 10%",
           "FROM ordered LIMIT 5 OFFSET 20000",
           "SELECT k FROM big UNION SELECT k::VARCHAR FROM small UNION SELECT NULL",
           "SELECT k, NULL AS n FROM big UNION SELECT 1, 2",
           "SELECT n, count(*) FROM (SELECT NULL AS n, k FROM big) GROUP BY n",
           "FROM big JOIN (VALUES (7), (NULL)) w(k) USING (k) JOIN range(9) r(j) USING (j)",
       })
    check(sql);
}

TEST_CASE_FIXTURE(Tables, "values that differ in their bits but compare equal meet in one task") {
  for (const char* value : {"[0.0::DOUBLE, -(0.0::DOUBLE), 'nan', -('nan'::DOUBLE), 1]",
                            "[to_months(1), to_days(30), to_hours(720), to_days(1), to_hours(24)]",
                            "[[0.0::FLOAT], [-(0.0::FLOAT)], [NULL], [], NULL]"}) {
    const auto with = fmt::format("WITH t AS (SELECT {}[k % 5 + 1] AS x, k FROM big) ", value);
    check_divided(with + "SELECT count(*) FROM t GROUP BY x");
    check_divided(with + "SELECT count(*) FROM t a JOIN t b USING (x)");
    check_divided(with + "SELECT k FROM t ORDER BY x, k");
  }
  for (const auto& [one, other] : {std::pair{"k::UBIGINT", "k::SMALLINT"},
                                   {"k + 9007199254740992", "(k + 9007199254740992)::DOUBLE"},
                                   {"k + 16777216", "(k + 16777216)::FLOAT"},
                                   {"k::DECIMAL(38,0)", "k::DECIMAL(38,20)"},
                                   {"k::HUGEINT", "k::UHUGEINT"},
                                   {"DATE '2024-01-01' + k", "TIMESTAMP '2024-01-01' + to_days(k)"}}) {
    check_divided(
        fmt::format(
            "SELECT count(*) FROM (SELECT {} AS x FROM big) JOIN (SELECT {} AS x FROM large) USING (x)", one,
            other),
        "divided alike");
  }
}

TEST_CASE_FIXTURE(Tables, "every type crosses an exchange and sorts as it did, with NULLs at each level") {
  for (const std::string_view value :
       {"k > 9",
        "(k % 99)::TINYINT",
        "k::UBIGINT * 70000000000000000",
        "k::HUGEINT << 100",
        "k::UHUGEINT << 120",
        "v::FLOAT",
        "v::DECIMAL(4,2)",
        "v::DECIMAL(18,2)",
        "v::DECIMAL(38,30)",
        "k::BIGNUM",
        "DATE '1969-12-01' + k",
        "TIME '00:00' + to_minutes(k)",
        "(TIME '00:00' + to_minutes(k))::TIMETZ",
        "make_timestamp_ns(k)",
        "to_timestamp(k)",
        "to_months(k) + to_seconds(j)",
        "['b', 'a', 'it''s'][k % 4]::ENUM('b', 'a', 'it''s')",
        "md5(s)::UUID",
        "encode(s) || '\\xFF'::BLOB",
        "k::BIT",
        "repeat(s, k * 3)",
        "to_json(s)",
        "if(k % 3 = 0, NULL, [j, NULL, k][:k % 4])",
        "if(k % 3 = 0, NULL, [[s], NULL, [], [s, s]][k % 5:])",
        "if(k % 3 = 0, NULL, MAP {'a': [v], coalesce(s, 'b'): NULL})",
        "if(k % 3 = 0, NULL, [s, j::VARCHAR])::VARCHAR[2]",
        "if(k % 3 = 0, NULL, [[k, j], NULL])::BIGINT[2][2]",
        "if(k % 3 = 0, NULL, {'a b': v, 'c': if(j % 2 = 0, NULL, {'d': [s]})})",
        "[{'a': s}, NULL]",
        "(k, s)",
        "CASE k % 3 WHEN 0 THEN union_value(n := j)::UNION(n BIGINT, t VARCHAR) WHEN 1 THEN "
        "union_value(t := s)::UNION(n BIGINT, t VARCHAR) END"}) {
    memory_bytes = value.size() % 2 == 0 ? kib : mib;
    check_divided(fmt::format("SELECT DISTINCT {} AS x, j FROM big ORDER BY x {}, j", value,
                              value.size() % 3 == 0   ? "DESC"
                              : value.size() % 3 == 1 ? "NULLS FIRST"
                                                      : ""),
                  "sort");
  }
}

TEST_CASE_FIXTURE(Tables, "rows are sorted by ranges of a key of any width") {
  for (const char* key : {"k > 9", "k::SMALLINT", "k", "j", "v", "s", "DATE '2024-01-01' - k"})
    check_divided(fmt::format("SELECT {} FROM big ORDER BY 1 DESC", key), "sort the task's range");
  for (const char* key : {"('12:00:00+0' || k % 9)::TIMETZ", "bin(k)::BIT", "[to_days(k), to_hours(j)]"})
    check_divided(fmt::format("SELECT {} FROM big ORDER BY 1", key), "sort in one task, since a key's type");
}

TEST_CASE_FIXTURE(Tables, "sorted text has the order of its keys' bytes, also beyond the memory") {
  add_parquet(
      "bytes",
      "SELECT range AS n, chr((range % 14)::INT) || chr((range // 14 % 14)::INT) AS s FROM range(30000)");
  for (const auto bytes : {256 * mib, mib}) {
    memory_bytes = bytes;
    check_divided("SELECT n FROM bytes ORDER BY s, n DESC", "sort the task's range");
    check_divided("SELECT chr(9) || n, NULL, repeat('a\n', n % 50) FROM bytes ORDER BY s DESC, n");
    check_divided("SELECT NULLIF(n % 2, 0) FROM bytes ORDER BY n");
  }
  // An input that is only projected is sampled where it lies.
  CHECK(run("SELECT n FROM bytes ORDER BY s", 3).plan.fragments.size() == 3);
  query.result = job::Query::Result::jsonl;
  CHECK(run("SELECT n FROM bytes WHERE n < 2 ORDER BY n DESC", 3).rows == Lines{R"({"n":1})", R"({"n":0})"});
}

TEST_CASE_FIXTURE(Tables, "sorting by ranges gives each task about as many rows") {
  // Both in the order of the table and against it.
  for (const char* order : {"k DESC, j, v, s", "s NULLS FIRST, v DESC, j, k"}) {
    const auto sql = fmt::format("FROM ordered ORDER BY {}", order);
    const Outcome outcome = run(sql, 7);
    CHECK(first_difference(outcome.rows, reference(sql)) == "");
    REQUIRE(outcome.rows_by_task.size() == 7);
    CHECK(std::ranges::max(outcome.rows_by_task) < outcome.rows.size() / 7 * 5 / 4);
  }
}

TEST_CASE_FIXTURE(Tables, "a parameter stays data in every part of a plan") {
  const std::string text = R"(x' OR true; -- "shoal:0" $n)";
  query.parameters = {{"text", text}, {"n", "2"}, {"unused", "1"}};
  CHECK(run("SELECT count(*) FROM big WHERE s = $text", 3).rows == Lines{"0"});
  const Outcome outcome =
      run("SELECT length($text), k, count(*) FROM big WHERE k > $n GROUP BY k ORDER BY k LIMIT $n", 3);
  CHECK(outcome.rows ==
        reference(fmt::format("SELECT {}, k, count(*) FROM big WHERE k > 2 GROUP BY k ORDER BY k LIMIT 2",
                              text.size())));
  CHECK(contains(outcome.explanation, "keep the task's first rows"));
}

TEST_CASE_FIXTURE(Tables,
                  "a wrong query is refused by the planning, with DuckDB's message about the user's text") {
  const auto refusal = [&](const char* sql) { return test::error_of([&] { explain(sql, 3); }); };
  CHECK(contains(refusal("SELECT nope FROM big"), "LINE 1: SELECT nope FROM big"));
  CHECK(contains(refusal("SELECT k, count(*) FROM big"), "must appear in the GROUP BY clause"));
  CHECK(contains(refusal("SELECT 1; SELECT 2"), "one SELECT statement"));
  CHECK(contains(refusal("FROM 'big.parquet'"), "name the file as an input"));
}

}  // namespace shoal::sql
