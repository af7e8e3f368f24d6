#include <doctest/doctest.h>
#include <fmt/format.h>

#include <random>
#include <set>

#include "rig.hpp"
#include "support/errors.hpp"

namespace shoal::sql {
namespace {

struct TextTables : Rig {
  /// It is the only table.
  job::Table& only(std::string_view text, const std::string& file = "t.csv") {
    query.tables.clear();
    return add_text(file, text);
  }

  Lines rows(const std::string& sql = "FROM t") { return run(sql, 3).rows; }

  void check_refusal(std::string_view place, std::string_view remedy) {
    for (const std::uint32_t tasks : {1, 2, 3}) {
      const auto message = test::error_of([&] { run("FROM t", tasks); });
      INFO(message);
      CHECK(test::contains(message, place));
      CHECK(test::contains(message, remedy));
    }
  }
};

constexpr int rows_past_sample = 60'000;

/// Lines of `n,n`, from 1. The sample that types are chosen on ends with a whole block, before they do.
std::string rows_of_numbers() {
  std::string text;
  for (int n = 1; n <= rows_past_sample; ++n) text += fmt::format("{0},{0}\n", n);
  REQUIRE(text.size() > 2 * 256 * kib);
  return text;
}

}  // namespace

TEST_CASE_FIXTURE(TextTables, "a CSV column gets the first type that all of its values fit") {
  struct Case {
    const char* first;
    const char* second;
    const char* type;
    const char* values;
  };
  for (const auto& [first, second, type, values] : std::initializer_list<Case>{
           {"true", "FALSE", "BOOLEAN", "true|false"},
           {" 12 ", "-3", "BIGINT", "12|-3"},
           {"1", "9223372036854775808", "HUGEINT", "1|9223372036854775808"},
           {"1", "007", "VARCHAR", "1|007"},
           {"1", "+4930123", "VARCHAR", "1|+4930123"},
           {"1.5", "2e3", "DOUBLE", "1.5|2000.0"},
           {"1,234.5", "2", "DOUBLE", "1234.5|2.0"},
           {"1.234,5", "0,25", "DOUBLE", "1234.5|0.25"},
           {"1,234,567", "-2", "BIGINT", "1234567|-2"},
           {"1.234.567", "2.000", "BIGINT", "1234567|2000"},
           {"1\u00A0200", "\u22123", "BIGINT", "1200|-3"},
           {"1\u202F234,5", "\u22120,25", "DOUBLE", "1234.5|-0.25"},
           {"\u22121.5", ".5", "DOUBLE", "-1.5|0.5"},
           {"1234567890.123456789", "1", "DECIMAL(38,18)",
            "1234567890.123456789000000000|1.000000000000000000"},
           {"2024-12-31", "2024-01-02", "DATE", "2024-12-31|2024-01-02"},
           {"31.12.2024", "02.01.2024", "DATE", "2024-12-31|2024-01-02"},
           {"31/12/2024", "02/01/2024", "DATE", "2024-12-31|2024-01-02"},
           {"12/31/2024", "02/01/2024", "DATE", "2024-12-31|2024-02-01"},
           {"2024-12-31T01:02:03.000004", "2024-01-02", "TIMESTAMP",
            "2024-12-31 01:02:03.000004|2024-01-02 00:00:00"},
           {"2024-12-31T01:00:00+02:00", "2024-01-02T00:00:00Z", "TIMESTAMP WITH TIME ZONE",
            "2024-12-30 23:00:00+00|2024-01-02 00:00:00+00"},
           {"31.12.2024 9:05", "02.01.2024", "TIMESTAMP", "2024-12-31 09:05:00|2024-01-02 00:00:00"},
           {"12/31/2024 12:05:07 AM", "2/1/2024 12:00 PM", "TIMESTAMP",
            "2024-12-31 00:05:07|2024-02-01 12:00:00"},
           {"12/31/2024 13:05 PM", "2/1/2024 1:00", "VARCHAR", "12/31/2024 13:05 PM|2/1/2024 1:00"},
           {"01:02:03", "23:59:59.5", "TIME", "01:02:03|23:59:59.5"},
           {"01:02:03.1234567", "01:02:03", "VARCHAR", "01:02:03.1234567|01:02:03"},
           {"2024-02-30", "2024-01-02", "VARCHAR", "2024-02-30|2024-01-02"},
       }) {
    INFO(std::string(first));
    only(fmt::format("id;x\n1;{}\n2;{}\n3;\n", first, second));
    const Outcome outcome =
        run("SELECT string_agg(x::VARCHAR, '|' ORDER BY id), count(*) - count(x) FROM t", 2);
    CHECK(outcome.plan.tables[0].columns[1].type == type);
    CHECK(outcome.rows == Lines{fmt::format("{},1", values)});
  }
}

TEST_CASE_FIXTURE(TextTables, "a file as a spreadsheet saves it reads like a clean one") {
  only("\xEF\xBB\xBFSales in May\r\n\r\nzip;price;note\r\n01067;1,5;\"a;\nb\"\r\n;;\r\n\r\n80331;2;\r\n");
  CHECK(rows() == Lines{"01067,1.5,\"a;\nb\"", "80331,2.0,"});
}

TEST_CASE_FIXTURE(TextTables, "UTF-16 reads like UTF-8, with its mark or a stated encoding") {
  const auto bytes_of = [](std::u16string_view text, bool big_endian = false) {
    std::string bytes;
    for (const char16_t unit : text) {
      for (const int shift : {0, 8}) bytes += static_cast<char>(unit >> (big_endian ? 8 - shift : shift));
    }
    return bytes;
  };
  // U+010A and U+0A09 hold the bytes of a line feed and a tab.
  for (const bool big_endian : {false, true}) {
    only(bytes_of(u"\uFEFFid\tname\r\n1\t\u010A\u0A09\r\n2\t\U0001F41F\r\n", big_endian));
    CHECK(rows() == Lines{"1,\u010A\u0A09", "2,\U0001F41F"});
  }
  add_text("u.csv", "id,name\n3,caf\xE9\n").values["encoding"] = "windows-1252";
  CHECK(rows("SELECT name FROM t WHERE id > 1") == Lines{"\U0001F41F", "café"});
  only(bytes_of(u"\u540D,\u6570\n\u9B5A,2\n")).values["encoding"] = "utf-16le";
  CHECK(rows() == Lines{"\u9B5A,2"});
  only(bytes_of(u"\uFEFF{\"a\":\"é\"}\r\n"), "t.jsonl");
  CHECK(rows("SELECT a FROM t") == Lines{"é"});
  only(bytes_of(u"\uFEFFé\r\nb"), "t.txt");
  CHECK(rows() == Lines{"é", "b"});

  // Some pair of surrogates lies across the end of a read.
  std::u16string fish = u"\uFEFFa,b\n";
  for (int i = 0; i < rows_past_sample; ++i) fish += u"1,\U0001F41F\U0001F41F\n";
  only(bytes_of(fish));
  CHECK(rows("SELECT sum(a), min(b), max(length(b)) FROM t") == Lines{"60000,\U0001F41F\U0001F41F,2"});
  only(bytes_of(fish + u"1,2,3\n"));
  check_refusal(R"("t.csv", line 60002:)", "delimiter");
  only(bytes_of(fish) + "1");
  check_refusal(R"("t.csv", line 60002:)", "not UTF-16");
}

TEST_CASE_FIXTURE(TextTables, "JSON gives a NaN or an infinity as a text, at any depth") {
  query.result = job::Query::Result::jsonl;
  CHECK(
      rows(
          R"(SELECT -'nan'::DOUBLE AS a, ['inf'::FLOAT, -1, '-inf'] AS b, {inf: 'nan'::DOUBLE, s: '\"NaN'} AS c,
                       '[nan, null]'::JSON AS d, '-inf'::DOUBLE AS e)") ==
      Lines{
          R"({"a":"nan","b":["inf",-1.0,"-inf"],"c":{"inf":"nan","s":"\\\"NaN"},"d":["nan",null],"e":"-inf"})"});
}

TEST_CASE_FIXTURE(TextTables, "a value past the sample widens its column, and the query is planned again") {
  for (const std::uint32_t tasks : {1, 7}) {
    only("id,x\n" + rows_of_numbers() + "0,0.5\n");
    const Outcome outcome = run("SELECT sum(x), count(*) FROM t", tasks);
    CHECK(outcome.rows == Lines{"1800030000.5,60001"});
    CHECK(outcome.plannings == 2);
  }
  add_text("u.csv", "id,x\n-1,007\n");
  CHECK(rows("SELECT x FROM t WHERE id < 2 ORDER BY id") == Lines{"007", "0.5", "1"});
  CHECK(run("SELECT count(id) FROM t", 3).plannings == 1);
}

TEST_CASE_FIXTURE(TextTables, "blank rows past the sample are no rows") {
  for (const char* blank : {"\n", ",\n", "  \n", "\r\n"}) {
    only("id,x\n" + rows_of_numbers() + blank + ",5\n" + blank);
    for (const std::uint32_t tasks : {1, 2, 3}) {
      CHECK(run("SELECT count(*) FROM t", tasks).rows == Lines{"60001"});
      CHECK(run("SELECT count(*), count(id), sum(x) FROM t", tasks).rows == Lines{"60001,60000,1800030005"});
    }
  }
}

TEST_CASE_FIXTURE(TextTables, "shares of a tidy file meet between rows, even among quoted line ends") {
  for (const char* end : {"\n", "\r\n"}) {
    std::string text = fmt::format("id,note{}", end);
    for (int n = 1; n <= rows_past_sample; ++n)
      text += fmt::format("{0},\"\n1,\"\"a\"\"\n\n2,b\"{1}", n, end);
    only(text);
    for (const std::uint32_t tasks : {2, 3, 4}) {
      const Outcome outcome = run("SELECT note, count(*), sum(id) FROM t GROUP BY note", tasks);
      CHECK(outcome.rows == Lines{"\"\n1,\"\"a\"\"\n\n2,b\",60000,1800030000"});
      CHECK(outcome.plannings == 1);
    }
  }
}

TEST_CASE_FIXTURE(TextTables, "random fields are read as they were written, in files of any size") {
  std::mt19937 random(1);
  const std::vector<std::string> parts{"a", "bc", "é", "\"", ",", "\n", "\r\n", " ", "0123456789"};
  Lines expected;
  for (int file = 0; const int count : {3, 40'000, 1, 2000, 2000, 30'000, 5}) {
    std::string text = "id,a,b\n";
    for (int i = 0; i < count; ++i) {
      std::string& row = expected.emplace_back(std::to_string(expected.size()));
      text += row;
      for (int column = 0; column < 2; ++column) {
        std::string value;
        for (auto left = random() % 5; left > 0; --left) value += parts[random() % parts.size()];
        std::string quoted = "\"";
        for (const char byte : value) quoted.append(byte == '"' ? 2 : 1, byte);
        quoted += '"';
        const bool is_plain = value.find_first_of("\",\n") == std::string::npos;
        text += ',' + (is_plain && random() % 2 == 0 ? value : quoted);
        row += ',' + (is_plain ? value : quoted);
      }
      text += random() % 2 == 0 ? "\n" : "\r\n";
    }
    add_text(fmt::format("t{}.csv", file++), text).types = {{"*", "VARCHAR"}};
  }
  for (const std::uint32_t tasks : {1, 3, 20})
    CHECK(first_difference(run("FROM t", tasks).rows, expected) == "");
}

TEST_CASE_FIXTURE(TextTables, "a space may stand around quotes, and empty fields after a row's last") {
  only("a,b\nu,v\nu,v\n \"x,y\"  ,\"\",,\"\"\n5\" disk,  \"z\"\n").input.options["delimiter"] = ",";
  CHECK(rows("FROM t WHERE a <> 'u'") == Lines{"\"x,y\",", R"("5"" disk","  ""z""")"});
}

TEST_CASE_FIXTURE(TextTables, "bytes that are not UTF-8 matter only in a column that is read") {
  only("id,x\n" + rows_of_numbers() + "1,caf\xE9\n");
  CHECK(rows("SELECT sum(id) FROM t") == Lines{"1800030001"});
}

TEST_CASE_FIXTURE(TextTables, "a large table is read by all cores, and keeps its order") {
  cluster = {4, 4};
  constexpr int count = 70'000;
  std::string text = "id,x\n";
  for (int n = 0; n < count; ++n) text += fmt::format("{},{:x<1000}\n", n, "");
  only(text);
  Lines ids;
  for (int n = 0; n < count; ++n) ids.push_back(std::to_string(n));

  const Outcome filtered = run("SELECT id FROM t WHERE id >= 0", 0);
  CHECK(filtered.plan.tasks == 4);
  CHECK(first_difference(filtered.rows, ids) == "");
  CHECK(first_difference(run("SELECT id FROM t", 1).rows, ids) == "");
  CHECK(run("SELECT count(*) FROM (SELECT id, row_number() OVER () AS n FROM t) WHERE n = id + 1", 0).rows ==
        Lines{"70000"});
  CHECK(run("SELECT id FROM t LIMIT 1 OFFSET 60000", 0).rows == Lines{"60000"});
  const Outcome summed = run("SELECT sum(id), count(DISTINCT id) FROM t", 0);
  CHECK(summed.plan.tasks == 1);
  CHECK(summed.rows == Lines{"2449965000,70000"});

  only(std::string_view(text).substr(text.find('\n') + 1), "t.txt");
  const std::string lines = "SELECT split_part(line, ',', 1)::INT AS id FROM t";
  CHECK(first_difference(run(lines, 1).rows, ids) == "");
  CHECK(run("SELECT sum(id) FROM (" + lines + ")", 0).rows == Lines{"2449965000"});
}

TEST_CASE_FIXTURE(TextTables, "lines of any length keep their bytes and their order, in files of any size") {
  Lines lines;
  for (const int count : {3, 9000, 1, 20}) {
    std::string text;
    for (int n = 0; n < count; ++n)
      text += lines.emplace_back(fmt::format("{:x<{}}", n % 7, n == 5000 ? 600'000 : n % 40)) + '\n';
    add_text(fmt::format("t{:05}.txt", lines.size()), text);
  }
  for (const std::uint32_t tasks : {1, 3}) CHECK(first_difference(run("FROM t", tasks).rows, lines) == "");
  CHECK(rows("SELECT count(*) FROM t") == Lines{"9024"});
  CHECK(rows("SELECT count(DISTINCT line) FROM t") ==
        Lines{std::to_string(std::set(lines.begin(), lines.end()).size())});
  only("a\n\xFF\n", "t.txt");
  check_refusal("line 2", "UTF-8");
  CHECK(test::contains(test::error_of([&] { rows("FROM t WHERE line LIKE 'a'"); }), "line 2"));
}

TEST_CASE_FIXTURE(TextTables, "lines are passed over for lack of a text only where no answer changes") {
  only("abc\nab\nc\nxabcabc\na_c\nABC\nbc\n", "t.txt");
  const auto check = [&](const std::string& sql, std::string_view required, const Lines& expected) {
    INFO(sql);
    for (const std::uint32_t tasks : {1, 3}) {
      const Outcome outcome = run(sql, tasks);
      CHECK(outcome.plan.tables[0].required_text == required);
      CHECK(outcome.rows == expected);
    }
  };
  check("FROM t WHERE contains(line, 'abc')", "abc", {"abc", "xabcabc"});
  check("FROM t WHERE line LIKE '%a_c' AND starts_with(line, 'xa')", "xa", {"xabcabc"});
  check("FROM t WHERE line LIKE 'a_c'", "a", {"abc", "a_c"});
  check("SELECT count(*) FROM (FROM t WHERE regexp_matches(line, 'bc'))", "bc", {"3"});
  check("FROM t WHERE contains(line, 'ab\nc')", "ab", {});
  check("FROM t WHERE regexp_matches(line, '^c|B')", "", {"c", "ABC"});
  check("FROM t WHERE line ILIKE 'abc'", "", {"abc", "ABC"});
  check("FROM t WHERE contains(line, 'x') OR line = 'c'", "", {"c", "xabcabc"});
  check("FROM t WHERE NOT contains(line, 'c')", "", {"ab", "ABC"});
  check("SELECT (SELECT count(*) FROM t) FROM t WHERE contains(line, 'x')", "", {"7"});
  check("SELECT (SELECT count(*) FROM query_table('t')) FROM t WHERE contains(line, 'x')", "", {"7"});
  check("SELECT l || 'x' AS line FROM t AS u(l) WHERE contains(line, 'Cx')", "", {"ABCx"});
  check("WITH t AS (SELECT upper(line) AS line FROM t) FROM t WHERE contains(line, 'X')", "", {"XABCABC"});
}

TEST_CASE_FIXTURE(TextTables, "a wide table gives each column its values, and a long query is not divided") {
  constexpr int columns = 300;
  const auto row_of = [](const std::function<std::string(int)>& field) {
    std::string row;
    for (int column = 0; column < columns; ++column) row += field(column) + ',';
    return row.substr(0, row.size() - 1);
  };
  std::string text = row_of([](int column) { return fmt::format("c{}", column); }) + '\n';
  Lines expected;
  for (int n = 0; n < 2100; ++n) {
    text += expected.emplace_back(row_of([&](int column) {
      if ((n + column) % 101 == 0) return std::string();
      return column % 3 == 0 ? fmt::format(R"("a "" at {}")", n * column) : std::to_string(n + column);
    })) + '\n';
  }
  only(text);
  CHECK(first_difference(run("FROM t", 1).rows, expected) == "");
  cluster = {2, 1};
  CHECK(test::contains(explain("SELECT max(c1) FROM t", 0), "each of 2 tasks"));
  const auto all = row_of([](int column) { return fmt::format("max(c{})", column); });
  CHECK(test::contains(explain("SELECT " + all + " FROM t", 0), "small for so many expressions"));
}

TEST_CASE_FIXTURE(TextTables, "a query that calls a reader of another type is refused") {
  only("flag\ntrue\n");
  CHECK(test::contains(test::error_of([&] { rows("SELECT shoal_read_date('true', 0) FROM t"); }),
                       "no such reader"));
}

TEST_CASE_FIXTURE(TextTables, "a second file may have its columns in another order") {
  only("id,name\n1,a\n2,b\n");
  add_text("u.csv", "name,id\nc,3\n");
  for (const std::uint32_t tasks : {1, 2, 7}) CHECK(run("FROM t", tasks).rows == Lines{"1,a", "2,b", "3,c"});
}

TEST_CASE_FIXTURE(TextTables,
                  "a damaged row is refused with its file, its line and the key that may settle it") {
  for (const auto& [row, key] : {std::pair{"1,2,3\n", "\"delimiter\""},
                                 {"1\n", "\"skip\""},
                                 {"1,\"a\"b\n", "quote"},
                                 {"1, \"a\n", "quote"},
                                 {"1,a\rb\n", "carriage return"},
                                 {"1,2,,3,\n", "has 4 fields"},
                                 {"1,caf\xE9\n", "encoding"},
                                 {"id,x\n", "header = true"}}) {
    only(fmt::format("id,x\n1,2\n3,4\n{}5,6\n", row));
    check_refusal(R"("t.csv", line 4:)", key);
    only("id,x\n" + rows_of_numbers() + row + "5,6\n");
    check_refusal(R"("t.csv", line 60002:)", key);
  }
}

TEST_CASE_FIXTURE(TextTables, "what is ambiguous is refused until the key that the message names is stated") {
  job::Table* table = &only("id,day\n1,01/02/2024\n");
  check_refusal(R"("t.csv", line 2:)", "date_format");
  CHECK(rows("SELECT id FROM t") == Lines{"1"});
  table->values["date_format"] = "%d/%m/%Y";
  CHECK(rows() == Lines{"1,2024-02-01"});

  table = &only("id,at\n1,01/02/2024 9:05\n");
  check_refusal(R"("t.csv", line 2:)", "date_format");
  table->values["date_format"] = "%d/%m/%Y %H:%M";
  CHECK(rows() == Lines{"1,2024-02-01 09:05:00"});

  table = &only("id;x\n1;1.234\n");
  check_refusal(R"("t.csv", line 2:)", "decimal");
  table->values["decimal"] = ",";
  CHECK(rows() == Lines{"1,1234"});

  table = &only("Who,,How much\nid,name,x\n1,a,2\n");
  check_refusal(R"("t.csv", line 1:)", "skip = 1");
  table->input.options["skip"] = "1";
  CHECK(rows("SELECT id + x FROM t") == Lines{"3"});
  table->input.options["skip"] = "0";
  CHECK(rows().size() == 2);

  only("id,x\n0,\"1,000\"\n" + rows_of_numbers() + "0,0.5\n");
  CHECK(rows("SELECT sum(x) FROM t") == Lines{"1800031000.5"});

  table = &only("1,2\n3,4\n");
  check_refusal("first row", "header = false");
  table->input.options["header"] = "false";
  CHECK(rows() == Lines{"1,2", "3,4"});

  table = &only("id,x\n1,caf\xE9\n");
  check_refusal(R"("t.csv", line 2:)", "encoding");
  table->values["encoding"] = "windows-1252";
  CHECK(rows() == Lines{"1,café"});

  for (const char* file : {"t.jsonl", "t.txt"}) {
    table = &only("{}\n{\"x\":\"caf\xE9\"}\n", file);
    check_refusal("line 2:", "encoding");
    table->values["encoding"] = "windows-1252";
    CHECK(test::contains(rows().back(), "café"));
  }
}

TEST_CASE_FIXTURE(TextTables, "a value is not rounded or cut to fit a stated type") {
  for (const auto& [type, fits, misfit] : {std::tuple{"INTEGER", "1", "1.5"},
                                           {"DECIMAL(4,1)", "1.5", "1.25"},
                                           {"TINYINT", "1", "300"},
                                           {"DATE", "2024-01-02", "2024-01-02 03:04:05"}}) {
    job::Table& table = only(fmt::format("id,x\n1,{}\n2,{}\n", fits, misfit));
    table.types["x"] = type;
    check_refusal(R"("t.csv", line 3:)", "types");
    table.types = {{"*", "VARCHAR"}};
    CHECK(rows("SELECT x FROM t") == Lines{fits, misfit});
  }
}

TEST_CASE_FIXTURE(TextTables, "a message shows the user's text, and never a query that Shoal has written") {
  only("a\nx\n");
  query.parameters["n"] = "3";
  const auto message_of = [&](const char* sql) { return test::error_of([&] { rows(sql); }); };
  CHECK(test::contains(message_of("SELECT $n + 1"), "LINE 1: SELECT $n + 1"));
  CHECK(test::contains(message_of("SELECT a::INT FROM t"), "Could not convert"));
  CHECK_FALSE(test::contains(message_of("SELECT a::INT FROM t"), "LINE"));
  only("junk", "t.parquet");
  CHECK(message_of("FROM t").ends_with("t.parquet' too small to be a Parquet file"));
}

TEST_CASE_FIXTURE(TextTables, "a result's rows of nothing but NULLs, empty texts or spaces are read again") {
  for (const auto& [header, columns] : {std::pair{"a", "nullif(range % 2, 0)"},
                                        {"a,b", "nullif(range % 2, 0), NULL::INT"},
                                        {"a,b", "NULL::DATE, if(range = 1, '', NULL)"},
                                        {"a,b", "'', ''"},
                                        {"a", "repeat(' ', range)"}}) {
    CAPTURE(columns);
    query.tables.clear();
    only(fmt::format("{}\n{}\n", header,
                     fmt::join(rows(fmt::format("SELECT {} FROM range(5)", columns)), "\n")));
    CHECK(rows("SELECT count(*) FROM t") == Lines{"5"});
  }
}

TEST_CASE_FIXTURE(TextTables, "a result's text is quoted for a special byte at any place, and only then") {
  const std::string sql = R"(SELECT repeat('a', i) || byte || repeat('b', j)
      FROM range(34) r(i), range(18) s(j), unnest([',', '"', chr(10), chr(13), 'é']) u(byte) ORDER BY 1)";
  CHECK(first_difference(rows(sql), reference(sql)) == "");
}

TEST_CASE_FIXTURE(TextTables, "in a file of one column, an empty line between rows is a NULL") {
  only("k\n\n1\n\n\n2\r\n\r\n3\n\n\n");
  for (const std::uint32_t tasks : {1, 2, 7, 17})
    CHECK(run("SELECT count(*), sum(k) FROM t", tasks).rows == Lines{"7,6"});
}

TEST_CASE_FIXTURE(TextTables,
                  "a column of decimal commas does not lose its first rows to a title and a header") {
  for (const char* first : {"1,5", "1,05"}) {
    job::Table& table = only(fmt::format("Preis\r\n{}\r\n2,25\r\n3,75", first));
    check_refusal("t.csv", R"(delimiter = ";")");
    table.input.options["header"] = "true";
    check_refusal("t.csv", R"(delimiter = ";")");
    table.input.options["delimiter"] = ";";
    CHECK(rows("SELECT count(*), max(Preis) FROM t") == Lines{"3,3.75"});
  }
}

TEST_CASE_FIXTURE(TextTables, "one file's delimiter does not settle another's decimal point") {
  only("id,v\n1,\"1,234\"\n");
  job::Table& table = add_text("u.csv", "id;v\n2;1,234\n");
  check_refusal(R"("u.csv" has another delimiter)", "decimal");
  table.values["decimal"] = ",";
  CHECK(rows() == Lines{"1,1.234", "2,1.234"});
}

TEST_CASE_FIXTURE(TextTables, "a number in JSON is not rounded unless its type is stated") {
  for (const auto& [fits, rounded, type] :
       {std::tuple{R"({"n":0.5})", R"({"n":9007199254740993})", "STRUCT(n DOUBLE)"},
        {"[0.5]", "[1, -123456789012345678901234]", "DOUBLE[]"},
        {"0.1000000000000000055511", "0.12345678901234567890", "DOUBLE"},
        {R"({"n":[1]})", R"({"n":[0.12345678901234567890]})", "STRUCT(n DOUBLE[])"}}) {
    CAPTURE(rounded);
    job::Table& table = only(fmt::format("{{\"a\":{}}}\n\n{{\"a\":{}}}\n", fits, rounded), "t.jsonl");
    check_refusal(R"("t.jsonl", line 3:)", R"(under the key "a" would be rounded)");
    table.types["a"] = type;
    CHECK(rows().size() == 2);
  }
  only(R"({"a":{"id":9007199254740993,"x":0.30000000000000004,"s":"0.12345678901234567890"}})", "t.jsonl");
  CHECK(rows("SELECT a.id, a.x FROM t") == Lines{"9007199254740993,0.30000000000000004"});
}

TEST_CASE_FIXTURE(TextTables, "Parquet files may differ in a column's type only where no value changes") {
  const auto two_files = [&](const char* first, const char* second) {
    add_parquet("a", fmt::format("SELECT 1 AS id, {} AS v", first));
    add_parquet("b", fmt::format("SELECT {} AS v, 2 AS id", second));
    query.tables = {{"t", {.patterns = {"a.parquet", "b.parquet"}}}};
  };
  two_files("9007199254740993", "0.5::DOUBLE");
  check_refusal(R"("a.parquet" has the column "v" as BIGINT)", "9007199254740993");
  CHECK(rows("SELECT sum(id) FROM t") == Lines{"3"});
  two_files("{n: [0.5::DOUBLE]}", "{n: [9007199254740993]}");
  check_refusal("b.parquet", "9007199254740993");
  two_files("DATE '2024-01-01'", "7");
  check_refusal(R"("b.parquet" has the column "v" as INTEGER)", "DATE");
  for (const std::uint32_t tasks : {1, 2, 3}) {
    two_files("3::BIGINT", "0.5::DOUBLE");
    CHECK(run("FROM t", tasks).rows == Lines{"1,3.0", "2,0.5"});
    two_files("{x: 1}", "{x: 1.5, y: 2}");
    CHECK(run("SELECT v.x, v.y FROM t", tasks).rows == Lines{"1.0,", "1.5,2"});
  }
}

TEST_CASE_FIXTURE(TextTables, "Parquet files count as alike only if they agree in every field") {
  for (const auto& [second, alike, row] : {std::tuple{"{x: [2]} AS v", true, "{'x': [2]}"},
                                           {"{x: [2.5::DOUBLE]} AS v", false, "{'x': [2.5]}"},
                                           {"{x: [2]} AS v, 7 AS w", false, "{'x': [2]},7"}}) {
    add_parquet("a", "SELECT {x: [1]} AS v");
    add_parquet("b", fmt::format("SELECT {}", second));
    query.tables = {{"t", {.patterns = {"a.parquet", "b.parquet"}}}};
    for (const std::uint32_t tasks : {1, 3}) {
      const Outcome outcome = run("FROM t", tasks);
      CHECK(outcome.plan.tables[0].files_alike == alike);
      CHECK(outcome.rows.at(1) == row);
    }
  }
}

TEST_CASE_FIXTURE(TextTables, "a refusal names the odd value, the query's tables or the wrong type") {
  const auto message_of = [&](const char* sql) { return test::error_of([&] { rows(sql); }); };
  job::Table& table = only("id,x\n" + rows_of_numbers() + "0,n/a\n");
  CHECK(test::contains(message_of("SELECT sum(x) FROM t"), "sum(VARCHAR)"));
  CHECK(test::contains(
      message_of("SELECT sum(x) FROM t"),
      R"("t.csv", line 60002: "n/a" makes the column "x" text; mend it, or state null = "n/a")"));
  CHECK(test::contains(message_of("FROM a"), "a does not exist!\nThe query's tables are: \"t\"\n"));
  CHECK(test::contains(message_of("FROM read_csv('t.csv')"), "name them as an input"));
  table.types["x"] = "NUMBR";
  CHECK(message_of("FROM t").starts_with(R"("types" gives "NUMBR" for "x")"));
  only("id,x\n1,a\n2,b\n");
  CHECK_FALSE(test::contains(message_of("SELECT sum(x) FROM t"), "null ="));
}

TEST_CASE_FIXTURE(TextTables, "a further spelling of NULL keeps a column's numbers") {
  only("id,x\n1,NA\n2,5\n3,\n").values["null"] = "NA";
  CHECK(rows("SELECT sum(x), count(x) FROM t") == Lines{"5,1"});
}

TEST_CASE_FIXTURE(TextTables, "JSON Lines has the keys and types of all its rows, however late they come") {
  std::string text;
  for (int n = 0; n < rows_past_sample; ++n) text += "{\"n\":1}\n";
  only(text + R"({"n":0.5,"late":{"tags":["a",null]}})" + '\n', "t.jsonl");
  CHECK(rows("SELECT sum(n), count(late), max(late.tags[1]) FROM t") == Lines{"60000.5,1,a"});

  query.result = job::Query::Result::jsonl;
  CHECK(rows("FROM t WHERE n < 1") == Lines{R"({"n":0.5,"late":{"tags":["a",null]}})"});
}

TEST_CASE_FIXTURE(TextTables, "a key of JSON that is empty or repeated is refused with its line") {
  only("{\"id\":1}\n{\"id\":1,\"ID\":2,\"\":3}\n", "t.jsonl");
  check_refusal("line 2", R"(the key "" cannot name a column)");
  only("{}\n{ }\n", "t.jsonl");
  check_refusal(R"(the table "t")", "has no keys");
  only("{\"id\":1}\n{\"id\":1,\"id\":2}\n", "t.jsonl");
  check_refusal("line 2", R"(the key "id" stands twice)");
}

TEST_CASE_FIXTURE(TextTables, "a line that is no JSON object is refused with its line") {
  for (const char* line : {R"({"n":})", "[1]", R"({"n":2)"}) {
    only(fmt::format("{{\"n\":1}}\n\n{}\n{{\"n\":3}}\n", line), "t.jsonl");
    check_refusal("line 3", "JSON");
  }
  only(" {\"n\":1} \n5\n", "t.jsonl");
  check_refusal("line 2", "JSON");
  only("{\"n\":1}\nnull\n5\n", "t.jsonl");
  check_refusal("line 3", "JSON");
}

}  // namespace shoal::sql
