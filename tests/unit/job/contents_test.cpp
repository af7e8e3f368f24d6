#include <doctest/doctest.h>

#include "jobs.hpp"
#include "support/errors.hpp"

namespace shoal::test {
namespace {

/// Whether the job's last output drops repeated first rows. Its input can be seen only after stage `first`.
bool keeps_one_header(Names keys) {
  keys.insert(keys.begin(), "name='first'; command='ls'; output={dir='parts'}");
  keys[1] += "; after='first'";
  const job::Plan plan = plan_of(stages(keys));
  return std::get<job::Discard>(plan.stages.back().work).outputs.back().output.one_header;
}

TEST_CASE("a command's output has one header only if the command was given one, or says so") {
  const auto copies = [](const std::string& input, const std::string& output = "file='o.csv'") {
    return keeps_one_header({"name='a'; command='cat'; input={" + input + "}; output={" + output + "}"});
  };
  CHECK(copies("files='*.csv.gz'"));
  CHECK(copies("files='parts', format='tsv'"));
  CHECK(copies("files='a.txt'", "file='o', header=true"));
  CHECK_FALSE(copies("files='a.txt'"));
  CHECK_FALSE(copies("files='parts'"));
  CHECK_FALSE(copies("files='a.csv', header=false"));
  CHECK_FALSE(copies("files='a.csv'", "file='o.csv', header=false"));
  CHECK_FALSE(copies("files='a.csv'", "file='o.txt'"));
  CHECK(contains(error_of([&] { copies("files='downloads'"); }), "cannot be seen yet"));
}

TEST_CASE("a header follows rows through any exchange, and a command's lines only forward") {
  const auto reaches = [](const std::string& action, const std::string& exchange) {
    return keeps_one_header(
        {"name='a'; input={files='a.csv'}; " + action,
         "name='b'; command='cat'; input={from='a', exchange='" + exchange + "'}; output={file='o.csv'}"});
  };
  CHECK(reaches("operator='order'", "hash"));
  CHECK(reaches("command='cat'", "forward"));
  CHECK_FALSE(reaches("command='cat'", "hash"));
}

TEST_CASE("rows are not written under another format's name") {
  const auto refusal = [](const std::string& input, const std::string& output) {
    return refusal_of(stages({"name='a'; operator='order'; input={" + input + "}; output={" + output + "}"}));
  };
  for (const char* output : {"file='o.jsonl'", "file='o.json'", "file='o.tsv.gz'", "dir='o', format='tsv'"}) {
    CHECK(contains(refusal("files='a', format='csv'", output), "gives csv rows"));
  }
  CHECK(contains(refusal("files='a', format='jsonl'", "file='o.csv'"), "gives jsonl rows"));
  CHECK(refusal("files='a', format='csv'", "file='o.jsonl', format='lines'") == "no error");
  CHECK(refusal(R"(files='a', format='csv', delimiter="\t")", "file='o.tsv'") == "no error");
}

}  // namespace
}  // namespace shoal::test
