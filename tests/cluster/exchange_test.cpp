#include <algorithm>
#include <set>

#include "cluster/cluster.hpp"

namespace shoal::test {
namespace {

constexpr std::size_t record_count = 30'000;
constexpr std::size_t key_count = 97;

/// Three tasks that print `key<TAB>number`, for each number below `record_count` once.
std::string keyed_producer() {
  return stage("source", {"tasks = 3", shell(R"(seq $((SHOAL_TASK * 10000)) $((SHOAL_TASK * 10000 + 9999)) |
                                                awk '{ print "k" $1 % 97 "\t" $1 }')")});
}

Lines keyed_records() {
  Lines records(record_count);
  for (std::size_t i = 0; i < record_count; ++i)
    records[i] = "k" + std::to_string(i % key_count) + "\t" + std::to_string(i);
  return records;
}

/// What each of a consumer's tasks reads from `keyed_producer`.
std::vector<Lines> shares_by(Site& site, const std::string& input, int tasks) {
  site.run(keyed_producer() +
           stage("sink", {R"(input = { from = "source", )" + input + " }", shell("cat"),
                          "tasks = " + std::to_string(tasks), R"(output = { dir = "out" })"}));
  std::vector<Lines> shares;
  for (const auto& part : parts_of("out")) shares.push_back(lines_of(part));
  REQUIRE(std::ssize(shares) == tasks);
  return shares;
}

Lines joined(const std::vector<Lines>& shares) {
  Lines all;
  for (const auto& share : shares) all.insert(all.end(), share.begin(), share.end());
  return all;
}

bool holds_each_record_once(const std::vector<Lines>& shares) {
  return sorted_lines_of(join_lines(joined(shares))) == sorted_lines_of(join_lines(keyed_records()));
}

std::string key_of(const std::string& record) { return record.substr(0, record.find('\t')); }

std::size_t distinct_keys(const Lines& records) {
  std::set<std::string> keys;
  for (const auto& record : records) keys.insert(key_of(record));
  return keys.size();
}

TEST_CASE("forward gives each task one producer's records, in order") {
  const auto shares = shares_by(*either_site(), R"(exchange = "forward")", 3);
  CHECK((joined(shares) == keyed_records()));
  for (const auto& share : shares) CHECK(share.size() == record_count / 3);
}

TEST_CASE("hash brings all records of a key to one task, and sorted orders them") {
  const auto shares = shares_by(*either_site(), R"(exchange = "hash", sorted = true)", 4);
  CHECK(holds_each_record_once(shares));
  std::size_t keys = 0;
  for (const auto& share : shares) {
    CHECK(!share.empty());
    CHECK(std::ranges::is_sorted(share, {}, key_of));
    keys += distinct_keys(share);
  }
  CHECK(keys == key_count);
}

TEST_CASE("a wide, thin shuffle keeps order and runs each task once, around tasks that are slow or fail") {
  const auto site = either_site();
  const auto line = R"(echo $SHOAL_TASK >>runs
      seq $((SHOAL_TASK * 100)) $((SHOAL_TASK * 100 + 99)) | sed 's/.*/&\t/'
      case $SHOAL_TASK.$SHOAL_ATTEMPT in *50.0) exit 1;; *77.*) sleep 0.1;; esac)";
  site->run(stage("source", {"tasks = 300", "retries = 1", shell(line)}) +
            stage("sink", {R"(input = { from = "source", exchange = "hash" })", shell("cat"), "tasks = 40",
                           R"(output = { dir = "out" })"}));
  std::vector<int> all;
  for (const auto& part : parts_of("out")) {
    const auto first = std::ssize(all);
    for (const auto& record : lines_of(part)) all.push_back(std::stoi(record));
    CHECK(std::is_sorted(all.begin() + first, all.end()));
  }
  CHECK(all.size() == record_count);
  CHECK(std::set(all.begin(), all.end()).size() == record_count);
  CHECK(lines_of(read_text("runs")).size() == 303);
}

TEST_CASE("range gives earlier tasks lower keys") {
  const auto shares = shares_by(*either_site(), R"(exchange = "range")", 4);
  CHECK(holds_each_record_once(shares));
  std::string highest;
  for (const auto& share : shares) {
    REQUIRE(!share.empty());
    const auto [least, most] = std::ranges::minmax(share, {}, key_of);
    CHECK(highest < key_of(least));
    highest = key_of(most);
  }
}

TEST_CASE("rebalance gives even shares") {
  const auto shares = shares_by(*either_site(), R"(exchange = "rebalance")", 5);
  CHECK(holds_each_record_once(shares));
  for (const auto& share : shares) CHECK(share.size() > record_count / 10);
}

TEST_CASE("broadcast gives every task all records") {
  for (const auto& share : shares_by(*either_site(), R"(exchange = "broadcast")", 3))
    CHECK((share == keyed_records()));
}

TEST_CASE("gather gives one task all records, in the producers' order") {
  CHECK((shares_by(*either_site(), R"(exchange = "gather")", 1).front() == keyed_records()));
}

TEST_CASE("two hash inputs bring equal keys together") {
  const auto out = either_site()->run(
      stage("left", {shell("seq 1 200"), "tasks = 1"}) + stage("right", {shell("seq 101 300"), "tasks = 1"}) +
      stage(
          "both",
          {R"(inputs = { a = { from = "left", exchange = "hash" }, b = { from = "right", exchange = "hash" } })",
           "tasks = 3", shell("sort | uniq -d")}));
  CHECK(lines_of(out).size() == 100);
}

TEST_CASE("a stage sees the published output of one that it comes after") {
  CHECK(either_site()->run(stage("reader", {R"(after = ["writer"])", R"(input = { files = "made" })",
                                            "tasks = 1", shell("cat")}) +
                           stage("writer", {"tasks = 2", shell("echo $SHOAL_TASK"),
                                            R"(output = { dir = "made" })"})) == "0\n1\n");
}

TEST_CASE("blocks cross workers whether encrypt_data is on or off, and across a change of it") {
  Cluster cluster(0, "encrypt_data = false\n");
  cluster.add_worker({"--label", "side=a"});
  cluster.add_worker({"--label", "side=b"});
  const auto job = stage("lines", {shell("seq 0 99999"), "labels = { side = 'a' }"}) +
                   stage("copy", {shell("cat"), "input = 'lines'", "labels = { side = 'b' }"});
  CHECK(cluster.run(job) == join_lines(numbers_below(100'000)));
  write_text(cluster.config_path(), "encrypt_data = true\n");
  cluster.output_of({"reload"});
  CHECK(cluster.run(job) == join_lines(numbers_below(100'000)));
}

}  // namespace
}  // namespace shoal::test
